"""Opens each library that is named, and calls it through ctypes: LIBRARY:SUFFIX:BITS..."""

import _ctypes
import ctypes as c
import hashlib
import math
import os
import sys


class Complex(c.Structure):
    _fields_ = (("real", c.c_double), ("imag", c.c_double))


def doubles(count):
    return (c.c_double * count)(*(math.sin(1 + index * index) for index in range(count)))


def call(library, suffix, integer):
    def given(*numbers):
        return [c.byref(integer(number)) for number in numbers]

    a, b, product, factor = doubles(35), doubles(42), doubles(30), c.byref(c.c_double(0.3))
    m, n, k = given(5, 6, 7)
    library["dgemm_" + suffix](b"T", b"N", m, n, k, factor, a, k, b, k, factor, product, m)
    if hasattr(library, "cblas_zgemv" + suffix):
        row_major, conjugated, scale = 101, 113, c.byref(Complex(0.5, -2))
        three, four, one = integer(3), integer(4), integer(1)
        gemv = library["cblas_zgemv" + suffix]
        gemv(row_major, conjugated, three, four, scale, a, four, b, one, scale, product, one)
    return hashlib.sha256(product).hexdigest()


for word in sys.argv[1:]:
    path, suffix, bits = word.split(":")
    library = c.CDLL(path, mode=int(os.environ.get("OPEN_MODE", os.RTLD_LOCAL)))
    print(call(library, suffix, c.c_int64 if bits == "64" else c.c_int32))
    if "CLOSE_EACH" in os.environ:
        _ctypes.dlclose(library._handle)
