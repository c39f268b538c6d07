"""Times routines at log-uniform sizes, for the cost models: sweep.py openblas|cublas SEED SIZES

Each size runs once a round, so that its timings lie apart.
"""

import atexit
import importlib
import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

ROUNDS = 9

Run = Callable[[int, int, int], None]


def openblas(largest: int) -> Run:
    blas = importlib.import_module("scipy.linalg.blas")
    lapack = importlib.import_module("scipy.linalg.lapack")
    stores = [np.zeros(largest * largest) for _ in range(3)]

    def matrix(store: int, rows: int, columns: int) -> NDArray[np.float64]:
        """Diagonally dominant, in memory that has been touched."""
        view = stores[store][: rows * columns].reshape((rows, columns), order="F")
        view[...] = 0.5
        np.fill_diagonal(view, rows)
        return view

    def run(m: int, n: int, k: int) -> None:
        blas.dgemm(1.0, matrix(0, m, k), matrix(1, k, n), c=matrix(2, m, n), overwrite_c=True)
        blas.dtrsm(1.0, matrix(0, m, m), matrix(1, m, n), lower=True, overwrite_b=True)
        lapack.dpotrf(matrix(0, k, k), lower=True, clean=False, overwrite_a=True)

    return run


def cublas(largest: int) -> Run:
    torch = importlib.import_module("torch")
    atexit.register(torch.cuda.synchronize)  # Or the last launches would have no times.
    stores = [
        torch.randn(3, largest * largest, device="cuda", dtype=dtype)
        for dtype in (torch.float64, torch.float32, torch.bfloat16)
    ]

    def run(m: int, n: int, k: int) -> None:
        for a, b, c in stores:
            torch.mm(a[: m * k].view(m, k), b[: k * n].view(k, n), out=c[: m * n].view(m, n))

    return run


def main() -> None:
    library, seed, count = sys.argv[1:]
    prepare, low, high = {"openblas": (openblas, 32, 2048), "cublas": (cublas, 256, 8192)}[library]
    run = prepare(high)
    logs = np.random.default_rng(int(seed)).uniform(np.log(low), np.log(high), (int(count), 3))
    for _ in range(ROUNDS):
        for m, n, k in np.exp(logs).round().astype(int).tolist():
            run(m, n, k)


if __name__ == "__main__":
    main()
