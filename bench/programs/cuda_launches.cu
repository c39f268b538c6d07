// Tiny CUDA launches with three arguments, on one stream: cuda_launches [COUNT [BATCH [COMMAND]]]
// With a command, it first runs that and keeps launching meanwhile.
#include <unistd.h>

#include <future>

#include "gpu/programs/check.hpp"
#include "measure.hpp"

__global__ void tiny(float* x, int n, float a) {
  x[n] += a;
}

int main(int argc, char** argv) {
  auto* x = test::allocate<float>(16);
  cudaStream_t stream = test::new_stream();
  const auto launch = [&] { tiny<<<1, 1, 0, stream>>>(x, 3, 0.5F); };
  if (argc > 3) {
    launch();
    auto command = std::async(std::launch::async, std::system, argv[3]);
    while (command.wait_for(std::chrono::microseconds(100)) == std::future_status::timeout) {
      launch();
    }
    test::require(command.get() == 0);
    usleep(500'000);
  }
  bench::measure(argc, argv, launch, [&] { test::check(cudaStreamSynchronize(stream)); });
}
