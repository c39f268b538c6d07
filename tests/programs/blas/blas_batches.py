"""Calls a library's routines through ctypes, and prints a digest of all that they wrote.

Usage: LIBRARY INTEGER_BITS CALL... A call is a symbol and its arguments, with spaces between them:

  N  3  e111        a letter, an integer and a CBLAS enum
  N,T  3,4  e111,   arrays of those
  d  f  h  z  dd    a double, a float, a half, a complex double, and an array of doubles
  _  __             a matrix, and an array of pointers to matrices
"""

import ctypes as c
import hashlib
import sys

PATTERN = 2**15 * bytes(range(0x30, 0x3D))  # These bytes are finite numbers in every type.
SCALARS = {"d": c.c_double(0.5), "f": c.c_float(0.5), "h": c.c_uint16(0x3800)}
library = c.CDLL(sys.argv[1])
integer = c.c_int64 if sys.argv[2] == "64" else c.c_int32
matrices = []


def matrix():
    matrices.append(c.create_string_buffer(PATTERN))
    return matrices[-1]


def argument(word, by_value):
    if word == "_":
        return matrix()
    if word == "__":
        return (c.c_void_p * 8)(*(c.addressof(matrix()) for _ in range(8)))
    if word in ("z", "dd"):
        return (c.c_double * 8)(*(8 * [0.5]))
    if word[0].isupper():
        return word.replace(",", "").encode()
    kind = c.c_int32 if word[0] == "e" else integer
    if "," in word:
        numbers = [int(number) for number in word.lstrip("e").split(",") if number]
        return (kind * len(numbers))(*numbers)
    value = SCALARS[word] if word in SCALARS else kind(int(word.lstrip("e")))
    return value if by_value else c.byref(value)


for symbol, *words in map(str.split, sys.argv[3:]):
    library[symbol](*(argument(word, "cblas_" in symbol) for word in words))
print(hashlib.sha256(b"".join(matrix.raw for matrix in matrices)).hexdigest())
