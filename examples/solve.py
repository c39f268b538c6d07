"""Least-squares fits with NumPy, at several sizes. It knows nothing of kerntap."""

import numpy as np


def main() -> None:
    random = np.random.default_rng(0)
    for size in 5 * (64, 96, 128, 192, 256, 384, 512):
        a, b = random.random((2 * size, size)), random.random((2 * size, 8))
        np.linalg.solve(a.T @ a, a.T @ b)


if __name__ == "__main__":
    main()
