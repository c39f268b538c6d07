"""Compares the arrays with NumPy 2, on several devices in one process.

agreement.py SHELL CHECK[:VARIANT] DEVICE...
It is a program of its own, since the tests' NumPy may be older.
"""

import contextlib
import itertools
import subprocess
import sys
import warnings

import numpy as np
from oracle import (
    BINARY,
    DTYPES,
    REDUCTIONS,
    ROUNDED,
    UNARY,
    assert_agrees,
    assert_same,
    cast,
    in_numpy,
    samples,
)
from shell import ArrayError, Remote, Shell

NUMBERS = [True, 3, -2, 300, 2**40, 2**63 + 5, 0.75, 1.5 - 2j]
DISAGREEMENTS = []


@contextlib.contextmanager
def going_on():
    """Keeps a disagreement for the end, so that one run shows them all."""
    try:
        yield
    except AssertionError as error:
        DISAGREEMENTS.append(error)


def outcome(call, *arguments):
    try:
        return call(*arguments).dtype
    except (ArrayError, TypeError, OverflowError, ValueError):
        return "refused"


def types(shell, random):
    """Every operation, on every pair of types and with every kind of number."""
    arrays = [(np.ones(1, dtype), shell.array(np.ones(1, dtype))) for dtype in DTYPES]
    numbers = [(number, number) for number in NUMBERS]
    cases = [(name, one) for name in UNARY for one in arrays]
    pairs = [*itertools.product(arrays, arrays + numbers), *itertools.product(numbers, arrays)]
    cases += [(name, *pair) for name in BINARY for pair in pairs]
    cases += [("where", arrays[0], *pair) for pair in pairs]
    wrong = []
    for name, *operands in cases:
        local, remote = zip(*operands, strict=True)
        mine, theirs = outcome(shell.apply, name, *remote), outcome(in_numpy, name, *local)
        # NumPy takes no number past int64 as a truth value, or beside bool.
        is_too_long = any(one is NUMBERS[5] for one in local) and theirs == "refused"
        if mine != theirs and not (is_too_long and mine == "bool"):
            wrong.append((name, local, mine, theirs))
    assert not wrong, (len(wrong), wrong[:20])
    for name, (local, remote) in itertools.product(REDUCTIONS, arrays):
        assert remote.reduce(name).dtype == getattr(np, name)(local).dtype, (name, local.dtype)


def operations(shell, random, names):
    """Every operation and cast of those types, on the values at which they go wrong."""
    for dtype in map(np.dtype, names.split(",")):
        a, b = samples(random, dtype, 3001), samples(random, dtype, 3001)
        x, y = shell.array(a), shell.array(b)
        cases = [(name, (a,), (x,)) for name in UNARY] + [(name, (a, b), (x, y)) for name in BINARY]
        cases.append(("where", (a, b, a), (x, y, x)))
        # On integers these are a cast and then the float's, so two stand for all.
        left_out = ROUNDED - {"pow", "sqrt", "hypot"} if dtype.kind in "biu" else ()
        made = [
            (name, local, shell.apply(name, *remote))
            for name, local, remote in cases
            if name not in left_out and outcome(in_numpy, name, *local) != "refused"
        ]
        casts = [x.astype(other) for other in DTYPES]
        shell.eval(*(result for _, _, result in made), *casts)
        for name, local, result in made:
            got = result.get()
            with going_on():
                if error := assert_agrees(name, local, got):
                    print(f"{dtype} {name}: {error:.2f} ULP")
        for result in casts:
            got, what = result.get(), (dtype, "as", result.dtype)
            with going_on():
                assert_same(got, cast(a, got.dtype), what, signed_nans=True)


def signs(shell, random):
    """A NaN keeps its sign from step to step within a kernel, where a compiler may join them."""
    paths = [("negative",), ("abs",), ("abs", "negative"), ("negative", "copysign")]
    paths += [(code,) for code in "efd"] + [("negative", code, "negative") for code in "efd"]
    for code in "efd":
        values = samples(random, np.dtype(code), 999)
        start, made = shell.array(values), []
        for path in paths:
            local, remote = values, start
            for step in path:
                if step == "copysign":
                    local, remote = np.copysign(values, local), shell.apply(step, start, remote)
                elif step in ("negative", "abs"):
                    local, remote = in_numpy(step, local), shell.apply(step, remote)
                else:
                    local, remote = local.astype(step), remote.astype(np.dtype(step))
            made.append((path, np.signbit(local), shell.apply("signbit", remote)))
        shell.eval(*(result for _, _, result in made))
        for path, wanted, result in made:
            got = result.get()
            with going_on():
                assert_same(got, wanted, (values.dtype, path))


def corners(shell, random):
    """Comparisons and roundings that a cast on the way would get wrong."""
    signed, unsigned = (samples(random, np.dtype(code), 999) for code in "lL")
    cases = [(signed, unsigned), (unsigned, signed), (unsigned, -1), (signed, 2**63)]
    cases += [(signed.astype("b"), 1000), (signed.astype("b"), unsigned), (-1, signed.astype("B"))]
    made = []
    for local in cases:
        remote = [shell.array(one) if isinstance(one, np.ndarray) else one for one in local]
        made += [(n, local, shell.apply(n, *remote)) for n in ("less", "equal", "greater_equal")]
    halves = np.abs(samples(random, np.dtype("e"), 333))
    ties = (halves.astype(float) + np.nextafter(halves, np.inf)) / 2
    near = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    rounded = shell.array(near).astype("float16")
    odd = np.array([np.nan, 1, complex(1, np.nan), np.inf, complex(0, -np.inf), 0, 2j, 1 + 1j, 2])
    pair = random.choice(odd, (2, 999))
    remote = [shell.array(one) for one in pair]
    made += [(n, pair, shell.apply(n, *remote)) for n in ("less", "equal", "maximum", "minimum")]
    made += [(n, pair[:1], shell.apply(n, remote[0])) for n in ("isnan", "isinf", "isfinite")]
    shell.eval(rounded, *(result for _, _, result in made))
    assert_same(rounded.get(), near.astype("e"), "ties")
    for name, local, result in made:
        assert_agrees(name, list(local), result.get())
    for ends in [(3, 40, 7), (5, -9, -2), (4, 4, 1), (2**62, 2**62 + 3, 1), (0.5, 3.1, 0.25)]:
        assert_same(shell.arange(*ends).get(), np.arange(*ends), ends)
    assert_same(shell.arange(0, 9, 1, "float16").get(), np.arange(9, dtype="e"), "half")


def grow(shell, random, leaves, count):
    """Random nodes, each with its operation and operands."""
    nodes, steps = list(leaves), []
    while len(steps) < count:
        name = str(random.choice([*UNARY, *BINARY, *BINARY, *["where", "astype"] * 4]))
        arity = 3 if name == "where" else 2 if name in BINARY else 1
        pool = [nodes[-6:], nodes]
        operands = [
            (one := pool[random.integers(2)])[random.integers(len(one))] for _ in range(arity)
        ]
        if arity > 1 and random.random() < 0.25:
            operands[-1] = NUMBERS[random.choice([0, 1, 2, 6, 7])]
        try:
            if name == "astype":
                nodes.append(operands[0].astype(DTYPES[random.integers(len(DTYPES))]))
            else:
                nodes.append(shell.apply(name, *operands))
            steps.append((name, operands, nodes[-1]))
        except ArrayError:
            continue
    return steps


def expressions(shell, random, seeds):
    """Each node agrees with NumPy given its operands, and fusing them all changes no bit."""
    for seed in map(int, seeds.split(",")):
        leaves = [shell.array(samples(random, dtype, 1003)) for dtype in DTYPES]
        steps, again = (grow(shell, np.random.default_rng(seed), leaves, 60) for _ in range(2))
        shell.eval(*(node for _, _, node in steps))
        for name, operands, node in steps:
            local = [one.get() if isinstance(one, Remote) else one for one in operands]
            if name == "astype":
                assert_same(node.get(), cast(local[0], node.dtype), (seed, local[0].dtype))
            else:
                assert_agrees(name, local, node.get())
        used = {id(operand) for _, operands, _ in again for operand in operands}
        roots = [(a[2], b[2]) for a, b in zip(steps, again, strict=True) if id(b[2]) not in used]
        shell.eval(*(fused for _, fused in roots))
        for whole, fused in roots:
            assert_same(fused.get(), whole.get(), seed)


def random_view(random, local, remote):
    step = random.choice(
        ["slice", "slice", "transpose", "transpose", "reshape", "index", "stretch"]
    )
    if step == "slice":
        ends = lambda n: [None, None, int(random.integers(-n - 1, n + 2))][random.integers(3)]  # noqa: E731
        key = tuple(
            slice(ends(n), ends(n), [None, 1, 2, -1, -3][random.integers(5)]) for n in local.shape
        )
        return (local[key], remote[key]) if key else (local, remote)
    if step == "transpose":
        axes = random.permutation(local.ndim).tolist()
        return local.transpose(axes), remote.transpose(*axes)
    if step == "reshape" and local.size > 0:
        shape = [(-1,), (*random.permutation(local.shape).tolist(),), (*local.shape[:1], -1)]
        shape = shape[random.integers(3)]
        return local.reshape(shape), remote.reshape(shape)
    if step == "index" and local.ndim > 1 and len(local) > 0:
        index = int(random.integers(-len(local), len(local)))
        return local[index], remote[index]
    shape = (2, *local.shape) if local.ndim < 5 else local.shape
    return np.broadcast_to(local, shape), remote.broadcast_to(shape)


def views(shell, random):
    shapes = [(5000,), (33, 70), (300, 517), (1100, 3), (3, 4, 5), (20, 3, 24), (2, 17, 3, 36)]
    for shape, _ in itertools.product(shapes, range(40)):
        local = random.integers(-99, 99, shape, np.int32)
        remote = shell.array(local)
        for _ in range(random.integers(1, 4)):
            local, remote = random_view(random, local, remote)
        other = random.integers(
            -99, 99, [n if random.random() < 0.7 else 1 for n in local.shape], "i"
        )
        assert_same((remote - shell.array(other)).get(), local - other, (shape, local.strides))
        assert_same(remote.get(), local, (shape, local.strides))
    for code, (rows, columns) in itertools.product("BedD", [(600, 301), (40, 64)]):
        a, b = (random.integers(0, 99, s).astype(code) for s in [(rows, columns), (columns, rows)])
        assert_same((shell.array(a) + shell.array(b).transpose()).get(), a + b.T, code)
    grid = np.arange(77)[:, None] * np.arange(300)
    assert_same((shell.arange(0, 77, 1).reshape((77, 1)) * shell.arange(0, 300, 1)).get(), grid, "")


def assert_reduces(local, remote, name, axis, keepdims=False):
    got = remote.reduce(name, axis, keepdims).get()
    wanted = np.asarray(getattr(np, name)(local, axis, keepdims=keepdims))
    what = (name, local.dtype, local.shape, local.strides, axis)
    if name in ("min", "max") or wanted.dtype.kind not in "fc":
        assert_same(got, wanted, what, signed_zeros=False)
        return
    wide = local.astype(np.clongdouble)
    true = getattr(np, name)(wide, axis, keepdims=keepdims)
    size = getattr(np, name)(np.abs(wide), axis, keepdims=keepdims)
    bound = size * (np.finfo(got.dtype).eps + local.size / got.size * np.finfo(float).eps)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), what
    assert (np.abs(got - true) <= bound).all(), (what, got, true)


def reduced_shapes(shell, random):
    shapes = [(1,), (7,), (300_001,), (5000, 3), (3, 70_001), (200_000, 2), (300, 1024), (70, 2500)]
    for shape in [*shapes, (40, 5, 3), (3, 900, 40), (2, 3, 4, 5), (600, 33), ()]:
        local = random.integers(-1000, 1000, shape, np.int32)
        remote = shell.array(local)
        for axis in [None, *range(-len(shape), 0)]:
            assert_reduces(local * 3, remote * 3, "sum", axis, keepdims=axis == -1)
            if len(shape) == 3:
                assert_reduces(local.transpose(2, 0, 1), remote.transpose(2, 0, 1), "sum", axis)
            if len(shape) == 2:
                assert_reduces(local.T[:, ::-1], remote.transpose()[:, ::-1], "max", axis)
                assert_reduces(local - local[0], remote - remote[0], "sum", axis)


def chains(shell, random):
    """On the CPU their blocks are the longest."""
    for shape in [(5, 3000), (2500, 40), (70_001,)]:
        local = random.integers(0, 255, shape, np.uint8)
        remote = shell.array(local)
        for _ in range(12):
            local, remote = local * 3 + 7, remote * 3 + 7
        for axis in (None, 0):
            assert_reduces(local, remote * 1, "max" if axis is None else "sum", axis)
        assert_same((remote + shell.array(local[..., :1])).get(), local + local[..., :1], shape)


def polynomials(shell, random):
    """With so many scalars, a GPU's thread takes several vectors."""

    def horner(x):
        total = x
        for term in range(9):
            total = total * x * (0.5 + term / 16) + (term - 4.0)
        return total

    for code, size in itertools.product("fd", [1, 15, 16, 17, 4096, 70_003]):
        local = random.uniform(-1, 1, size).astype(code)
        remote = horner(shell.array(local))
        is_above = shell.apply("greater", remote, 4.0)
        shell.eval(remote, is_above)
        assert_same(remote.get(), horner(local), (code, size))
        assert_same(is_above.get(), horner(local) > 4.0, (code, size))


def reduced_types(shell, random, pairs):
    cases = [pair.split("=") for pair in pairs.split(",")]
    for name, dtype in itertools.product(REDUCTIONS, DTYPES) if pairs == "all" else cases:
        dtype = np.dtype(dtype)
        local = samples(random, dtype, 140_000)
        if dtype.kind in "fc":
            local = 1 + (random.normal(size=(2, 140_000)).T @ [1, 1j]) / 5000
            local = cast(local / (4 if name == "sum" else 1), dtype)
        local = (local | dtype.type(1) if name == "prod" and dtype.kind in "iu" else local).reshape(
            -1, 7
        )
        if name in ("any", "all"):
            local[:, :2] = name == "all"
            local[-1, 1] = name == "any"
        elif name in ("min", "max") and dtype.kind == "f":
            local[4321, 3] = np.nan
        for axis in (None, 0, 1):
            assert_reduces(local, shell.array(local), name, axis)


def main():
    program, check, *devices = sys.argv[1:]
    assert np.__version__ >= "2.1"
    warnings.simplefilter("ignore")
    name, *variant = check.split(":")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with Shell(subprocess.Popen([program], **pipes)) as shell:
        for device in devices:
            print(shell("device", device), flush=True)
            globals()[name](shell, np.random.default_rng(8), *variant)
            assert not DISAGREEMENTS, "\n".join(map(str, [device, *DISAGREEMENTS]))


if __name__ == "__main__":
    main()
