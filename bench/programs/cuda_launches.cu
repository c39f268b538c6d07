// Tiny CUDA launches with three arguments, on one stream: cuda_launches [COUNT [BATCH]]
#include "gpu/programs/check.hpp"
#include "measure.hpp"

__global__ void tiny(float* x, int n, float a) {
  x[n] += a;
}

int main(int argc, char** argv) {
  auto* x = test::allocate<float>(16);
  cudaStream_t stream = test::new_stream();
  bench::measure(
      argc, argv, [&] { tiny<<<1, 1, 0, stream>>>(x, 3, 0.5F); },
      [&] { test::check(cudaStreamSynchronize(stream)); });
}
