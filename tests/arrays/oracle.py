"""What NumPy 2 says that each operation gives, and how far a device may be from that."""

import ctypes
import re
from pathlib import Path

import numpy as np

HEADER = (Path(__file__).parents[2] / "include/kerntap/array/operations.hpp").read_text()
UNARY, BINARY, REDUCTIONS = (
    re.findall(rf"^KERNTAP_{kind}\((\w+)\)$", HEADER, re.MULTILINE)
    for kind in ("UNARY", "BINARY", "REDUCTION")
)
DTYPES = [np.dtype(code) for code in "?bhilBHILefdFD"]


def from_libm(name):
    """NumPy lacks these, so the C library's long double form stands in."""
    function = getattr(ctypes.CDLL("libm.so.6"), name + "l")
    function.argtypes, function.restype = [ctypes.c_longdouble], ctypes.c_longdouble
    return np.vectorize(function, [float])


SPECIAL = {name: from_libm(name) for name in ("erf", "erfc", "tgamma", "lgamma")}

#: The most units in the last place. docs/array-operations.md states them.
ROUNDED = {"sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "hypot"}
ROUNDED |= {"sin", "cos", "tan", "sinh", "cosh", "tanh", "atan2", "angle", "pow", *SPECIAL}
ROUNDED |= {"asin", "acos", "atan", "asinh", "acosh", "atanh"}
ROUNDED_IF_COMPLEX = {"multiply", "divide", "square", "reciprocal", "abs", "sign"}
REAL_ULPS = dict.fromkeys(["pow", *SPECIAL], 16) | {"sqrt": 0}
USUAL_ULPS, HALF_ULPS, COMPLEX_ULPS = 6, 1, 16

#: These only move bits, so even a NaN has the sign that NumPy gives it. So do casts.
SIGN_KEEPING = {"negative", "positive", "abs", "copysign", "where"}
SIGN_KEEPING |= {"real", "imag", "conj", "make_complex"}


def samples(random, dtype, count):
    """The values at which operations go wrong, and then random ones."""
    if dtype.kind == "b":
        return random.random(count) < 0.5
    if dtype.kind == "c":
        parts = random.normal(size=(2, count)) * 10 ** random.uniform(-2, 0.5, (2, count))
        parts[:, :200] = random.choice([0.0, -0.0, 0.5, -2.0, 3.0], (2, count))[:, :200]
        return np.ascontiguousarray(parts.T).view(complex)[:, 0].astype(dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = [0, 1, 0.5, 1.5, 2.5, 3, 256, np.inf, np.nan, info.max, info.tiny, info.tiny / 4]
        edges = np.array(edges + [-one for one in edges], dtype)
        usual = (random.normal(size=count) * 10 ** random.uniform(-2, 1.5, count)).astype(dtype)
    else:
        info = np.iinfo(dtype)
        edges = [0, 1, 2, 3, 7, info.bits - 1, info.bits, info.max, info.max - 1, info.min]
        edges = np.array(edges + ([-1, -2, -7] if dtype.kind == "i" else []), dtype)
        usual = random.integers(info.min, info.max, count, dtype, endpoint=True)
        usual >>= random.integers(0, info.bits, count).astype(dtype)
    return np.where(np.arange(count) < 0.6 * count, random.choice(edges, count), usual)


def cast(values, dtype):
    """NumPy leaves a float that does not fit undefined; kerntap takes the nearest that does."""
    if values.dtype.kind == "c" and dtype.kind not in "bc":
        values = values.real
    if values.dtype.kind == "f" and dtype.kind in "iu":
        wide = np.nan_to_num(values.astype(np.longdouble))
        values = np.clip(wide, np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)


def integer_power(base, exponent):
    """NumPy refuses a negative exponent; kerntap rounds towards zero."""
    power = np.pow(base, np.where(exponent < 0, exponent & True, exponent))
    return np.where((exponent < 0) & (base != 1) & (base != -1), power.dtype.type(0), power)


def make_complex(real, imaginary):
    part = np.hypot(real, imaginary).dtype
    result = np.zeros(np.broadcast(real, imaginary).shape, np.result_type(part, np.complex64))
    result.real, result.imag = np.asarray(real).astype(part), np.asarray(imaginary).astype(part)
    return result


def in_numpy(name, *operands):
    """Raises TypeError or OverflowError where kerntap must refuse."""
    first = operands[0]
    kind = np.result_type(*operands).kind
    if name in SPECIAL:
        dtype = np.cbrt(first).dtype
        return SPECIAL[name](first.astype(float)).astype(dtype)
    if name == "reciprocal" and kind not in "fc":
        raise TypeError
    if name == "pow" and kind == "i" and isinstance(operands[1], np.ndarray):
        return integer_power(*operands)
    if kind == "b" and name in ("round", "angle"):
        return first if name == "round" else np.zeros(first.shape, np.float16)
    if name == "where":
        for operand in operands[1:]:
            np.result_type(*operands[1:]).type(operand)  # np.where alone wraps a Python integer.
    return np.asarray((make_complex if name == "make_complex" else getattr(np, name))(*operands))


def assert_same(got, wanted, what, signed_zeros=True, signed_nans=False):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), (what, got.dtype, got.shape)
    for mine, theirs in ((got.real, wanted.real), (got.imag, wanted.imag)):
        is_same = mine == theirs
        if mine.dtype.kind == "f":
            has_sign = np.signbit(mine) == np.signbit(theirs)
            is_same &= has_sign | (not signed_zeros)
            is_same |= np.isnan(mine) & np.isnan(theirs) & (has_sign | (not signed_nans))
        is_off = ~is_same
        assert is_same.all(), (what, np.argwhere(is_off)[:4], got[is_off][:4], wanted[is_off][:4])


def precisely(name, operands, work):
    wide = np.clongdouble if work.kind == "c" else np.longdouble
    rounded = [np.asarray(operand).astype(work) for operand in operands]
    if name in SPECIAL:
        return SPECIAL[name](rounded[0].astype(float)).astype(wide)
    return in_numpy(name, *(operand.astype(wide) for operand in rounded))


def assert_agrees(name, operands, got):
    """Returns the error, in units in the last place."""
    wanted = in_numpy(name, *operands)
    what = (name, [getattr(operand, "dtype", operand) for operand in operands])
    is_complex = np.result_type(*operands).kind == "c"
    ulps = COMPLEX_ULPS if is_complex else REAL_ULPS.get(name, USUAL_ULPS)
    is_rounded = name in ROUNDED or (is_complex and name in ROUNDED_IF_COMPLEX)
    if not is_rounded or ulps == 0 or wanted.dtype.kind not in "fc":
        assert_same(got, wanted, what, name not in ("minimum", "maximum"), name in SIGN_KEEPING)
        return 0
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), (what, got.dtype)
    true = precisely(name, operands, np.result_type(*operands) if is_complex else wanted.dtype)
    nearest = true.astype(wanted.dtype)
    # A complex number's error counts against its size, and lgamma's against 1 near its zeros.
    size = np.maximum(np.abs(nearest), 1 if name == "lgamma" else 0)
    error = np.abs(got - true) / np.spacing(np.nextafter(size, 0))
    error = np.where((got == nearest) | (np.isnan(got) & np.isnan(nearest)), 0, error)
    if is_complex:
        if name in ("pow", "exp2"):
            growth = np.log(true) if name == "exp2" else operands[1] * np.log(operands[0] + 0j)
            error = error / (
                1 + np.nan_to_num(np.abs(growth)) + (name == "exp2") * np.abs(operands[0])
            )
        sizes = [np.abs(one) for one in np.broadcast_arrays(true, *operands)]
        is_tame = [(one == 0) | ((one > 1e-15) & (one < 1e15)) for one in sizes]
        error = np.where(np.all(is_tame, axis=0), error, 0)
    is_off = ~(error <= (HALF_ULPS if wanted.dtype == np.float16 else ulps))
    given = [one[is_off][:4] for one in np.broadcast_arrays(got, true, error, *operands)]
    assert not is_off.any(), (what, given)
    return float(error.max())
