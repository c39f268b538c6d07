"""Many kinds of CuPy's kernels, and those of cuBLAS, cuFFT, cuRAND, cuSOLVER, cuSPARSE and CUB."""

import cupy
import cupyx.scipy.ndimage
import cupyx.scipy.sparse

cupy.random.seed(0)
image = cupy.random.standard_normal((512, 512), dtype=cupy.float32)
blurred = cupyx.scipy.ndimage.gaussian_filter(image, 2)
spectrum = cupy.abs(cupy.fft.rfft2(blurred))
ranks = cupy.argsort(spectrum.ravel())
running = cupy.cumsum(ranks)
counts = cupy.bincount(ranks % 100)
sparse = cupyx.scipy.sparse.csr_matrix(cupy.where(image > 2, image, 0))
system = image @ image.T + 512 * cupy.eye(512, dtype=cupy.float32)
solved = cupy.linalg.solve(system, sparse @ image[0])
print(int(running[-1]), int(counts.max()), f"{float(solved.sum()):.3f}")
