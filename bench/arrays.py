#!/usr/bin/env python3
"""The fused arrays against their peers, in turns in one process.

docs/performance.md has the results. It uses numexpr, CuPy, PyTorch and JAX if they are installed.
"""

import argparse
import ctypes
import importlib
import importlib.util
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from contest import spread

np: Any = importlib.import_module("numpy")

CHAIN = "(" * 50 + "a" + " * 0.999 + 0.001)" * 50
#: In the order of bench/arrays/problem.hpp. `row` is c's first, and `t` is b transposed.
CASES = {
    "a*b + c*d - e": "a * b + c * d - e",
    "GELU": "0.5 * a * (1.0 + tanh(0.7978845608 * (a + 0.044715 * a * a * a)))",
    "chain of 100": CHAIN,
    "sum((a-b)^2)": "sum((a - b) ** 2)",
    "broadcast": "a * b + row",
    "transposed": "a + t",
}
NAMES = ["a", "b", "c", "d", "e", "row", "t"]
CHECKED = 50_000

#: Takes the repeats, and gives the seconds of each and a way to see the first elements.
Runner = Callable[[int], tuple[float, Callable[[], Any]]]


def optional(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def operands(matrices: list[Any]) -> list[Any]:
    b, c = matrices[1:3]
    return [*matrices, c[0], b.reshape(b.shape[::-1]).T]


def used_by(text: str) -> list[str]:
    return [name for name in NAMES if name in compile(text, "", "eval").co_names]


def function_of(text: str, library: Any) -> Any:
    """It is no lambda, since CuPy names its kernel after it."""
    scope = {"__name__": __name__, "tanh": library.tanh, "sum": library.sum}
    exec(f"def fused({', '.join(used_by(text))}): return {text}", scope)
    return scope["fused"]


def timed(call: Callable[[], Any], wait: Callable[[Any], Any] = lambda _: None) -> Runner:
    def run(repeats: int) -> tuple[float, Callable[[], Any]]:
        start = time.perf_counter()
        for _ in range(repeats):
            result = call()
        wait(result)
        seconds = (time.perf_counter() - start) / repeats
        return seconds, lambda: np.array(result.reshape(-1)[:CHECKED].tolist())

    return run


class Native:
    """The contestants in C++, on one device."""

    def __init__(self, build: Path, device: str, matrices: list[Any]) -> None:
        self.library = ctypes.CDLL(str(build / "bench/libarrays.so"))
        self.library.bench_open.restype = ctypes.c_void_p
        self.library.bench_run.restype = ctypes.c_double
        pointers = (ctypes.c_void_p * 5)(*(matrix.ctypes.data for matrix in matrices))
        sizes = map(ctypes.c_int64, matrices[0].shape)
        self.handle = ctypes.c_void_p(self.library.bench_open(device.encode(), pointers, *sizes))
        self.device = device
        self.count = min(CHECKED, matrices[0].size)

    def close(self) -> None:
        self.library.bench_close(self.handle)

    def runner(self, who: str, case: str) -> Runner:
        if not self.handle:
            raise SystemExit(f"this host has no {self.device} device")

        def result() -> Any:
            values = np.empty(1 if case.startswith("sum") else self.count, np.float32)
            self.library.bench_result(
                self.handle, ctypes.c_void_p(values.ctypes.data), ctypes.c_int64(values.size)
            )
            return values

        number = list(CASES).index(case)
        return lambda repeats: (
            self.library.bench_run(self.handle, who.encode(), number, repeats),
            result,
        )


def cpu_peers(case: str, matrices: list[Any]) -> dict[str, Runner]:
    text = CASES[case]
    given = dict(zip(NAMES, operands(matrices), strict=True))
    peers = {"NumPy": timed(partial(function_of(text, np), *map(given.get, used_by(text))))}
    if numexpr := optional("numexpr"):
        # It would take a literal for a double, and compute all in double precision.
        literals = sorted(set(re.findall(r"\d\.\d+", text)))
        given |= {f"k{index}": np.float32(word) for index, word in enumerate(literals)}
        text = re.sub(r"\d\.\d+", lambda found: f"k{literals.index(found[0])}", text)
        peers["numexpr"] = timed(partial(numexpr.evaluate, text, given))
    return peers


def gpu_peers(matrices: list[Any]) -> Callable[[str], dict[str, Runner]]:
    """Each peer: its library, its compiler, its copies of the matrices, and how it waits."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    peers: dict[str, tuple[Any, Any, list[Any], Callable[[Any], Any]]] = {}
    if cupy := optional("cupy"):
        copies = [cupy.asarray(matrix) for matrix in matrices]
        peers["cupy.fuse"] = (cupy, cupy.fuse, copies, lambda _: cupy.cuda.Device().synchronize())
    if torch := optional("torch"):
        copies = [torch.from_numpy(matrix).cuda() for matrix in matrices]
        # After a second size it would make a slower kernel, for any size.
        compiler = partial(torch.compile, dynamic=False)
        peers["torch.compile"] = (torch, compiler, copies, lambda _: torch.cuda.synchronize())
    if jax := optional("jax"):
        copies = [jax.device_put(matrix) for matrix in matrices]
        peers["jax.jit"] = (jax.numpy, jax.jit, copies, jax.block_until_ready)

    def for_case(case: str) -> dict[str, Runner]:
        runners = {}
        for name, (library, compiler, copies, wait) in peers.items():
            given = dict(zip(NAMES, operands(copies), strict=True))
            text = CASES[case]
            if name == "jax.jit" and case == "transposed":
                # JAX has no views, so a transpose that was made beforehand would be a copy.
                text, given["b"] = "a + b.T", copies[1].reshape(copies[1].shape[::-1])
            call = partial(compiler(function_of(text, library)), *map(given.get, used_by(text)))
            runners[name] = timed(call, wait)
        return runners

    return for_case


def peers_for(
    options: argparse.Namespace, matrices: list[Any]
) -> Callable[[str], dict[str, Runner]]:
    if options.no_peers or options.device == "nvidia":
        return lambda _: {}
    if options.device == "cuda":
        return gpu_peers(matrices)
    return partial(cpu_peers, matrices=matrices)


def compete(
    title: str, runners: dict[str, Runner], rounds: int, repeats: int, pause: float
) -> dict[str, float]:
    """Prints each one's time, and returns kerntap's over each."""
    wanted = None
    is_slow = {}
    for name, run in runners.items():
        run(2)  # It compiles, and fills its pool.
        took, elements = run(2)
        is_slow[name] = took * repeats > 0.3 and took > 0.01
        got = elements()
        wanted = got if wanted is None else wanted
        if not np.allclose(got, wanted, rtol=1e-4, atol=1e-5):
            print(f"  {name} is off by up to {np.max(np.abs(got / wanted - 1)):.1%} in {title}")
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    order = list(runners)
    for turn in range(rounds):
        random.Random(turn).shuffle(order)
        for name in order:
            time.sleep(pause)  # The last one's threads stop spinning.
            seconds[name].append(runners[name](1 if is_slow[name] else repeats)[0])
    print(f"  {title}: kerntap {statistics.median(seconds['kerntap']) * 1e6:,.2f} us")
    medians = {}
    for name in list(runners)[1:]:
        ratios = [a / b for a, b in zip(seconds["kerntap"], seconds[name], strict=True)]
        medians[name] = statistics.median(ratios)
        theirs = statistics.median(seconds[name]) * 1e6
        print(f"    {spread(ratios, name)}, which takes {theirs:,.2f} us")
    return medians


def matrices_of(rows: int, columns: int) -> list[Any]:
    generator = np.random.default_rng(0)
    return [generator.random((rows, columns), np.float32) * 4 - 2 for _ in range(5)]


def large(options: argparse.Namespace) -> None:
    is_cpu = options.device == "cpu"
    is_gpu = options.device in ("cuda", "nvidia")
    matrices = matrices_of(*((8192, 16384) if is_gpu else (4096, 4096)))
    own = Native(options.build, options.device, matrices)
    peers = peers_for(options, matrices)
    opencl = Native(options.build, "nvidia", matrices) if options.device == "cuda" else None
    print(f"{matrices[0].size:,} floats on {options.device}")
    against_eigen = []
    for case in options.case or CASES:
        names = [
            "kerntap",
            "by hand",
            *["Eigen"] * is_cpu,
            *["kerntap with FMA"] * ("chain" in case),
        ]
        runners = {name: own.runner(name, case) for name in names}
        runners |= peers(case)
        if opencl and opencl.handle:
            runners["kerntap on OpenCL"] = opencl.runner("kerntap", case)
        ratios = compete(case, runners, options.rounds, 8 if is_cpu else 50, 0.03 if is_cpu else 0)
        against_eigen += [ratios["Eigen"]] if is_cpu else []
    if against_eigen:
        print(f"  geometric mean: {statistics.geometric_mean(against_eigen):.3f}x Eigen")
    own.close()


def small(options: argparse.Namespace) -> None:
    case = next(iter(CASES))
    matrices = matrices_of(1, 1024)
    own = Native(options.build, options.device, matrices)
    runners = {"kerntap": own.runner("kerntap", case)}
    if options.device == "cuda":
        runners["bare launch"] = own.runner("bare launch", case)
    runners |= peers_for(options, matrices)(case)
    print(f"1,024 floats on {options.device}")
    compete(case, runners, 4 * options.rounds, 2000, 0)
    own.close()


def first_once(options: argparse.Namespace) -> None:
    own = Native(options.build, options.device, matrices_of(1, 1024))
    print(own.runner("kerntap", next(iter(CASES)))(1)[0])


def first(options: argparse.Namespace) -> None:
    """Each round is a process with no cache at all, and then one with the first's."""
    command = [
        sys.executable,
        __file__,
        "first-once",
        "--device",
        options.device,
        "--build",
        str(options.build),
    ]
    cold, cached = [], []
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as folder:
            caches = dict.fromkeys(
                ("KERNTAP_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"), folder
            )
            cold.append(float(subprocess.check_output(command, env=os.environ | caches)))
            cached.append(float(subprocess.check_output(command, env=os.environ | caches)))
    ratios = [b / a for a, b in zip(cold, cached, strict=True)]
    print(f"First result on {options.device}: {statistics.median(cold) * 1e3:.1f} ms")
    print(
        f"  from the disk cache: {statistics.median(cached) * 1e3:.2f} ms, {spread(ratios, 'that')}"
    )


def main() -> None:
    benchmarks = {"large": large, "small": small, "first": first, "first-once": first_once}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    parser.add_argument("--device", choices=["cpu", "pocl", "cuda", "nvidia"], default="cpu")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--no-peers", action="store_true", help="leave out those in Python")
    options = parser.parse_args()
    for name in options.benchmarks:
        benchmarks[name](options)


if __name__ == "__main__":
    main()
