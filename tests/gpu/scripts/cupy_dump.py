"""A kernel that NVRTC compiles, and that dumps: cupy_dump.py INCLUDE_FOLDER"""

import sys

import cupy

SOURCE = """#include <kerntap/dump.cuh>
extern "C" __global__ void k(const float* x) {
  kerntap::dump_fragment("x", x[threadIdx.x]);
}"""

kernel = cupy.RawKernel(SOURCE, "k", options=("-std=c++17", f"-I{sys.argv[1]}"))
kernel((1,), (1024,), (cupy.arange(1024, dtype=cupy.float32),))
cupy.cuda.runtime.deviceSynchronize()
