"""Calls the library of parallel_products.cpp, which its argument names."""

import ctypes
import sys

library = ctypes.CDLL(sys.argv[1])
library.in_region(2)  # first
library.in_region(3)  # second
library.in_own_thread(4)
