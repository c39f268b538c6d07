// large_launch.hpp describes it. Without an argument, it only launches one empty kernel.
#include "gpu/programs/check.hpp"
#include "large_launch.hpp"

__global__ void empty() {}

__global__ void scale(float* x, size_t count) {
  if (const size_t at = (size_t{blockIdx.x} * blockDim.x) + threadIdx.x; at < count) {
    x[at] *= 1.5F;
  }
}

int main(int argc, char** argv) {
  if (argc < 2) {
    empty<<<1, 1>>>();
    test::check(cudaDeviceSynchronize());
    return 0;
  }
  std::vector<float> values = bench::random_floats(argv);
  const size_t bytes = values.size() * sizeof(float);
  auto* x = test::allocate<float>(values.size());
  test::check(cudaMemcpy(x, values.data(), bytes, cudaMemcpyDefault));
  bench::measure_large_launch(
      argc, argv, values,
      [&] {
        scale<<<static_cast<unsigned>((values.size() + 255) / 256), 256>>>(x, values.size());
        test::check(cudaDeviceSynchronize());
      },
      [&] { test::check(cudaMemcpy(values.data(), x, bytes, cudaMemcpyDefault)); });
}
