"""A Numba kernel with two arrays and a number, and two closures of one function."""

import numpy as np
from numba import cuda

np.row_stack = np.vstack  # NumPy 2.5 has dropped it, and numba-cuda 0.30 needs it.


@cuda.jit
def axpy(y, x, a):
    i = cuda.grid(1)
    if i < y.size:
        y[i] += a * x[i, 1]


def filler(value):
    @cuda.jit
    def fill(y):
        y[0] = value

    return fill


y = cuda.to_device(np.zeros(100, np.float32))
x = cuda.to_device(np.ones((100, 3)))
axpy[1, 128](y, x, np.float32(0.5))
for value in (1, 2):
    filler(value)[1, 1](y)
print(y.copy_to_host().sum())
