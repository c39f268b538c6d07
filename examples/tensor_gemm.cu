// A tensor-core GEMM with a planted indexing bug, and the dumps that find it: tensor_gemm [fixed]
//
//   kerntap run -- ./tensor_gemm
//   kerntap dump --label b_tile --against-label b_expected   # matches: the tiles are staged right
//   kerntap dump --label acc --against-label expected        # differs, and only in warps 1 and 2
#include <cuda_fp16.h>
#include <mma.h>

#include <algorithm>
#include <cstdio>
#include <kerntap/dump.cuh>
#include <kerntap/trace.hpp>
#include <string_view>
#include <vector>

namespace kt = kerntap;
namespace wmma = nvcuda::wmma;

namespace {

constexpr size_t kSize = 64;  // All matrices are square, and row-major.
constexpr size_t kTile = 32;  // A block's part of the result: 2 by 2 warps.
constexpr size_t kStep = 16;  // A warp's part, and the depth of a step.
constexpr size_t kTiles = kSize / kTile;

using Sums = wmma::fragment<wmma::accumulator, kStep, kStep, kStep, float>;

__global__ void gemm(const half* a, const half* b, float* c, const float* reference, bool fixed) {
  __shared__ __align__(32) half b_tile[kStep * kTile];  // NOLINT(modernize-avoid-c-arrays)
  const size_t warp = threadIdx.x / 32;
  const size_t row = (blockIdx.y * kTile) + (warp / 2 * kStep);
  const size_t column = (blockIdx.x * kTile) + (warp % 2 * kStep);
  wmma::fragment<wmma::matrix_a, kStep, kStep, kStep, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, kStep, kStep, kStep, half, wmma::row_major> right;
  Sums acc;
  wmma::fill_fragment(acc, 0.0F);
  for (size_t depth = 0; depth < kSize; depth += kStep) {
    for (size_t index = threadIdx.x; index < kStep * kTile; index += blockDim.x) {
      b_tile[index] =
          b[((depth + (index / kTile)) * kSize) + (blockIdx.x * kTile) + (index % kTile)];
    }
    __syncthreads();
    kt::dump_shared("b_tile", b_tile, kStep * kTile, {.blocks = 1, .row_length = kTile});
    wmma::load_matrix_sync(left, a + (row * kSize) + depth, kSize);
    // The bug: it takes the warp's row in the block for its column.
    wmma::load_matrix_sync(right, b_tile + ((fixed ? warp % 2 : warp / 2) * kStep), kTile);
    wmma::mma_sync(acc, left, right, acc);
    __syncthreads();
  }
  wmma::store_matrix_sync(c + (row * kSize) + column, acc, kSize, wmma::mem_row_major);
  kt::dump_fragment("acc", acc);

  // Which lane holds which element is the hardware's secret, so the reference is loaded alike.
  Sums expected;
  wmma::load_matrix_sync(expected, reference + (row * kSize) + column, kSize, wmma::mem_row_major);
  kt::dump_fragment("expected", expected);
}

template <typename T>
T* on_device(const std::vector<T>& values) {
  T* copy = nullptr;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<half> a;
  std::vector<half> b;
  std::vector<float> b_expected;  // The first block's tiles, one under the other.
  for (size_t index = 0; index < kSize * kSize; ++index) {
    a.emplace_back(static_cast<float>(index * index % 17) / 4);
    b.emplace_back(static_cast<float>(index * index % 23) - 11);
    if (index % kSize < kTile) {
      b_expected.push_back(b.back());
    }
  }
  std::vector<float> reference(kSize * kSize);
  for (size_t index = 0; index < reference.size(); ++index) {
    for (size_t depth = 0; depth < kSize; ++depth) {
      reference[index] += static_cast<float>(a[(index / kSize * kSize) + depth]) *
                          static_cast<float>(b[(depth * kSize) + (index % kSize)]);
    }
  }
  kt::dump("b_expected", b_expected, kTile);

  std::vector<float> result(reference.size());
  float* c = on_device(result);
  gemm<<<dim3(kTiles, kTiles), 128>>>(on_device(a), on_device(b), c, on_device(reference),
                                      argc > 1 && std::string_view(argv[1]) == "fixed");
  const cudaError_t status =
      cudaMemcpy(result.data(), c, result.size() * sizeof(float), cudaMemcpyDeviceToHost);
  if (status != cudaSuccess) {
    std::fprintf(stderr, "tensor_gemm: %s\n", cudaGetErrorString(status));
    return 2;
  }
  std::puts(result == reference ? "The product is right." : "The product is wrong.");
}
