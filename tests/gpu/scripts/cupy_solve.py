"""CuPy's own kernels, a raw one, and cuBLAS."""

import cupy

scale = cupy.RawKernel(
    'extern "C" __global__ void scale(float* x, float a) { x[threadIdx.x] *= a; }', "scale"
)
matrix = cupy.arange(64 * 64, dtype=cupy.float32).reshape(64, 64) / 4096
vector = cupy.ones(64, dtype=cupy.float32)
for _ in range(5):
    vector = matrix @ vector
    scale((1,), (64,), (vector, cupy.float32(0.03125)))
print(f"{float(vector.sum()):.3f}")
