// Tiny CUDA launches with three arguments, on one stream. measure.hpp describes its arguments.
#include "gpu/programs/check.hpp"
#include "measure.hpp"

__global__ void tiny(float* x, int n, float a) {
  x[n] += a;
}

int main(int argc, char** argv) {
  auto* x = test::allocate<float>(16);
  cudaStream_t stream = test::new_stream();
  const auto launch = [&] { tiny<<<1, 1, 0, stream>>>(x, 3, 0.5F); };
  bench::measure(argc, argv, launch, [&] { test::check(cudaStreamSynchronize(stream)); });
}
