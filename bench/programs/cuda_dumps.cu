// Shows 16 floats of each of a block's 128 threads: cuda_dumps COUNT 1 BLOCKS printf|kerntap
// Each launch is waited for, which is when its lines are printed or its dumps go into the trace.
#include <kerntap/dump.cuh>

#include "gpu/programs/check.hpp"
#include "measure.hpp"

template <bool WithPrintf>
__global__ void show(float seed) {
  float values[16];  // NOLINT(modernize-avoid-c-arrays)
  for (float& value : values) {
    value = seed += static_cast<float>(threadIdx.x);
  }
  if constexpr (WithPrintf) {
    for (unsigned turn = 0; turn < blockDim.x; ++turn) {
      if (turn == threadIdx.x) {
        printf("block %u thread %u:", blockIdx.x, turn);
        for (const float value : values) {
          printf(" %g", value);
        }
        printf("\n");
      }
      __syncthreads();
    }
  } else {
    kerntap::dump_fragment("values", values);
  }
}

int main(int argc, char** argv) {
  test::require(argc == 5);
  const auto blocks = static_cast<unsigned>(test::number(argv[3]));
  auto* kernel = std::string_view(argv[4]) == "printf" ? show<true> : show<false>;
  unsigned next = 1;  // One block warms up.
  bench::measure(
      argc, argv,
      [&] {
        kernel<<<next, 128>>>(0.5F);
        next = blocks;
      },
      [] {
        test::check(cudaDeviceSynchronize());
        std::puts("");
      });
}
