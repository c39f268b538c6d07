"""Dense linear algebra in NumPy and SciPy. It prints a digest of every result's bits."""

import hashlib

import numpy as np
import scipy.linalg

random = np.random.default_rng(0)
a, b = random.random((200, 300)), random.random((300, 100))
square = random.random((40, 40)) + 40 * np.eye(40)
symmetric, sides = square + square.T, random.random((40, 3))
waves = np.exp(1j * square)

results = [
    a @ b,
    np.linalg.solve(square, sides),
    np.linalg.cholesky(symmetric),
    *np.linalg.qr(square),
    *np.linalg.eigh(symmetric),
    *np.linalg.eig(waves),
    *np.linalg.svd(square.astype(np.float32)),
    np.linalg.lstsq(square, sides, rcond=None)[0],
    scipy.linalg.lu_solve(scipy.linalg.lu_factor(waves), sides),
    *scipy.linalg.ldl(symmetric),
    scipy.linalg.solveh_banded(np.stack([square[1] / 100, square[0] + 2]), sides),
    scipy.linalg.blas.zdotc(waves[0], waves[1]),
    scipy.linalg.blas.cdotu(waves[0], waves[1]),
    scipy.linalg.blas.dnrm2(a[0]),
]
print(hashlib.sha256(b"".join(np.asarray(result).tobytes() for result in results)).hexdigest())
