// Scenarios for cuBLAS, cuBLASLt and the marks around kernels.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_profiler_api.h>

#include <array>
#include <cstdio>
#include <kerntap/trace.hpp>
#include <vector>

#include "gpu/programs/check.hpp"

__global__ void step(int /*tag*/) {}

namespace test {
namespace {

constexpr int kM = 256;
constexpr int kN = 128;
constexpr int kK = 64;
constexpr int kLead = 256;
constexpr long long kStride = 1 << 16;
constexpr cublasOperation_t kPlain = CUBLAS_OP_N;
constexpr cublasOperation_t kTurned = CUBLAS_OP_T;
constexpr float kOne = 1;
constexpr float kZero = 0;

struct Blas {
  Blas() {
    check(cublasCreate(&handle));
    check(cublasSetStream(handle, stream));
  }

  [[nodiscard]] cublasStatus_t sgemm(int m) const {
    return cublasSgemm(handle, kPlain, kTurned, m, kN, kK, &kOne, a, kLead, a, kLead, &kZero, c,
                       kLead);
  }

  cublasHandle_t handle = nullptr;
  cudaStream_t stream = new_stream();
  float* a = allocate<float>(16 * kStride);
  float* c = allocate<float>(16 * kStride);
};

void matmul(const Blas& blas) {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  check(cublasLtCreate(&handle));
  check(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  check(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &kTurned,
                                       sizeof kTurned));
  const auto layout = [](int rows, int columns, long long stride = kStride) {
    cublasLtMatrixLayout_t made = nullptr;
    const int batch = 2;
    check(cublasLtMatrixLayoutCreate(&made, CUDA_R_16F, rows, columns, kLead));
    check(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                           sizeof batch));
    check(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                           &stride, sizeof stride));
    return made;
  };
  check(cublasLtMatmul(handle, operation, &kOne, blas.a, layout(kK, kM), blas.a, layout(kK, kN, 0),
                       &kZero, blas.c, layout(kM, kN), blas.c, layout(kM, kN), nullptr, nullptr, 0,
                       blas.stream));
}

void batches(const Blas& blas) {
  const std::array on_host = {blas.a, blas.a,           blas.a,
                              blas.c, blas.c + kStride, blas.c + (2 * kStride)};
  auto* pointers = allocate<float*>(on_host.size());
  check(cudaMemcpy(static_cast<void*>(pointers), static_cast<const void*>(on_host.data()),
                   sizeof on_host, cudaMemcpyDefault));
  check(cublasSgemmBatched(blas.handle, kPlain, kPlain, kM, kN, kK, &kOne, pointers, kLead,
                           pointers, kLead, &kZero, pointers + 3, kLead, 3));
  check(cublasGemmStridedBatchedEx(blas.handle, kPlain, kPlain, kM, kN, kK, &kOne, blas.a,
                                   CUDA_R_16F, kLead, 0, blas.a, CUDA_R_16F, kLead, kStride, &kZero,
                                   blas.c, CUDA_R_32F, kLead, kStride, 5, CUBLAS_COMPUTE_32F,
                                   CUBLAS_GEMM_DEFAULT));
#if CUBLAS_VERSION >= 120400
  const std::array turns = {kPlain, kPlain};
  const std::array sizes = {8, 16};
  const std::array counts = {1, 2};
  const std::array factors = {kOne, kOne};
  const int* size = sizes.data();
  check(cublasSgemmGroupedBatched(blas.handle, turns.data(), turns.data(), size, size, size,
                                  factors.data(), pointers, size, pointers, size, factors.data(),
                                  pointers + 3, size, 2, counts.data()));
#endif
}

void family(Arguments /*arguments*/) {
  const Blas blas;
  check(blas.sgemm(kM));
  require(blas.sgemm(-1) == CUBLAS_STATUS_INVALID_VALUE);
  const cuDoubleComplex one{1, 0};
  auto* a = reinterpret_cast<cuDoubleComplex*>(blas.a);
  check(cublasZgemm_64(blas.handle, CUBLAS_OP_C, kPlain, kM, kN, kK, &one, a, kLead, a, kLead, &one,
                       reinterpret_cast<cuDoubleComplex*>(blas.c), kLead));
  check(cublasGemmEx(blas.handle, kTurned, kPlain, kM, kN, kK, &kOne, blas.a, CUDA_R_16BF, kLead,
                     blas.a, CUDA_R_16BF, kLead, &kZero, blas.c, CUDA_R_16BF, kLead,
                     CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  matmul(blas);
  batches(blas);
  step<<<1, 1>>>(0);
  check(cudaDeviceSynchronize());
}

/// Multiplies single-precision matrices under each setting that lets cuBLAS round them. For each
/// product it prints the setting, and whether the result shows that the factors were rounded.
void precisions(Arguments /*arguments*/) {
  constexpr int kOrder = 1024;
  constexpr float kNeedsAllBits = 1 + 0x1p-12F;
  const Blas blas;
  const std::vector<float> factors(size_t{kOrder} * kOrder, kNeedsAllBits);
  check(cudaMemcpy(blas.a, factors.data(), factors.size() * sizeof(float), cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  const auto print = [&blas](const char* setting, cublasStatus_t status) {
    check(status);
    float first = 0;
    check(cudaStreamSynchronize(blas.stream));
    check(cudaMemcpy(&first, blas.c, sizeof first, cudaMemcpyDefault));
    std::printf("%s %s\n", setting, first == kOrder ? "rounded" : "whole");
  };
  const auto sgemm = [&blas](cublasMath_t mode) {
    check(cublasSetMathMode(blas.handle, mode));
    return cublasSgemm(blas.handle, kPlain, kPlain, kOrder, kOrder, kOrder, &kOne, blas.a, kOrder,
                       blas.a, kOrder, &kZero, blas.c, kOrder);
  };
  const auto gemm_ex = [&blas](cublasMath_t mode, cublasComputeType_t compute,
                               cublasGemmAlgo_t algorithm = CUBLAS_GEMM_DEFAULT) {
    check(cublasSetMathMode(blas.handle, mode));
    return cublasGemmEx(blas.handle, kPlain, kPlain, kOrder, kOrder, kOrder, &kOne, blas.a,
                        CUDA_R_32F, kOrder, blas.a, CUDA_R_32F, kOrder, &kZero, blas.c, CUDA_R_32F,
                        kOrder, compute, algorithm);
  };
  const auto lt_matmul = [&blas](cublasComputeType_t compute) {
    cublasLtHandle_t handle = nullptr;
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t layout = nullptr;
    check(cublasLtCreate(&handle));
    check(cublasLtMatmulDescCreate(&operation, compute, CUDA_R_32F));
    check(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, kOrder, kOrder, kOrder));
    return cublasLtMatmul(handle, operation, &kOne, blas.a, layout, blas.a, layout, &kZero, blas.c,
                          layout, blas.c, layout, nullptr, nullptr, 0, blas.stream);
  };
  print("default", sgemm(CUBLAS_DEFAULT_MATH));
  print("pedantic", sgemm(CUBLAS_PEDANTIC_MATH));
  print("mode", sgemm(CUBLAS_TF32_TENSOR_OP_MATH));
  print("mode_of_ex", gemm_ex(CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_COMPUTE_32F));
  print("compute", gemm_ex(CUBLAS_DEFAULT_MATH, CUBLAS_COMPUTE_32F_FAST_TF32));
  print("half", gemm_ex(CUBLAS_DEFAULT_MATH, CUBLAS_COMPUTE_32F_FAST_16F));
  print("bfloat", gemm_ex(CUBLAS_DEFAULT_MATH, CUBLAS_COMPUTE_32F_FAST_16BF));
  print("old_mode", sgemm(CUBLAS_TENSOR_OP_MATH));
  print("old_algorithm",
        gemm_ex(CUBLAS_DEFAULT_MATH, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT_TENSOR_OP));
  print("lt_default", lt_matmul(CUBLAS_COMPUTE_32F));
  print("lt_compute", lt_matmul(CUBLAS_COMPUTE_32F_FAST_TF32));
}

/// Captured in a pause, copied, and replayed three times after it.
void graph(Arguments /*arguments*/) {
  kerntap::pause();
  const Blas blas;
  check(blas.sgemm(kM));
  check(cudaStreamBeginCapture(blas.stream, cudaStreamCaptureModeRelaxed));
  check(blas.sgemm(kM));
  {
    kerntap::DeviceWork work("two steps", {.m = 2});
    step<<<1, 1, 0, blas.stream>>>(1);
    step<<<1, 1, 0, blas.stream>>>(2);
    work.set({.flops = 10});
  }
  step<<<1, 1, 0, blas.stream>>>(3);
  cudaGraph_t captured = nullptr;
  cudaGraph_t copy = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamEndCapture(blas.stream, &captured));
  check(cudaGraphClone(&copy, captured));
  check(cudaGraphDestroy(captured));
  check(cudaGraphInstantiate(&executable, copy, 0));
  kerntap::resume();
  for (int replay = 0; replay < 3; ++replay) {
    check(cudaGraphLaunch(executable, blas.stream));
  }
  check(cudaDeviceSynchronize());
}

void profiled(Arguments /*arguments*/) {
  const kerntap::Range phase("phase");
  step<<<1, 1>>>(1);
  check(cudaProfilerStart());
  step<<<1, 1>>>(2);  // The call site.
  check(cudaProfilerStop());
  step<<<1, 1>>>(3);
  check(cudaDeviceSynchronize());
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  return test::run_scenario(argc, argv,
                            {{"family", test::family},
                             {"precisions", test::precisions},
                             {"graph", test::graph},
                             {"profiled", test::profiled}});
}
