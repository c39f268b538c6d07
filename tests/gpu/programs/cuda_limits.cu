// Kernels that run into each limit on occupancy; and for each finding, a scenario that has the
// fault if its argument is "bad", and the remedy otherwise.
#include <vector>

#include "gpu/programs/check.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace test {
namespace {

constexpr size_t kElements = size_t{1} << 25;
constexpr unsigned kFullGrid = 8192;

__global__ void stream(float* x, size_t count) {
  for (size_t index = (blockIdx.x * blockDim.x) + threadIdx.x; index < count;
       index += size_t{gridDim.x} * blockDim.x) {
    x[index] = (2 * x[index]) + 1;
  }
}

__global__ void spin(float* x, int rounds) {
  float value = x[threadIdx.x];
  for (int round = 0; round < rounds; ++round) {
    value = (value * value) + 1;
  }
  x[(blockIdx.x * blockDim.x) + threadIdx.x] = value;
}

template <int Live>
__global__ void registers(float* x) {
  float values[Live];
#pragma unroll
  for (int index = 0; index < Live; ++index) {
    values[index] = static_cast<volatile float*>(x)[threadIdx.x + index];
  }
#pragma unroll
  for (int index = Live - 1; index >= 0; --index) {
    static_cast<volatile float*>(x)[threadIdx.x + index] = values[index];
  }
}

template <int Tag>
__global__ void tiled(float* x) {
  __shared__ float tile[777];
  tile[threadIdx.x % 777] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[Tag];
}

__global__ void barriers(float* x) {
  asm volatile("bar.sync 6, 32;");
  x[threadIdx.x] = 0;
}

template <int Length>
__global__ void indexed(float* x, size_t count) {
  float table[Length];
  for (int index = 0; index < Length; ++index) {
    table[index] = x[index];
  }
  for (size_t index = (blockIdx.x * blockDim.x) + threadIdx.x; index < count;
       index += size_t{gridDim.x} * blockDim.x) {
    x[index] = table[index % Length];
  }
}

void occupancy(Arguments /*arguments*/) {
  auto* x = allocate<float>(4096);
  check(cudaFuncSetAttribute(tiled<1>, cudaFuncAttributeMaxDynamicSharedMemorySize, 60'000));
  check(cudaFuncSetAttribute(tiled<2>, cudaFuncAttributePreferredSharedMemoryCarveout, 20));
  check(cudaFuncSetAttribute(tiled<3>, cudaFuncAttributePreferredSharedMemoryCarveout, 0));
  check(cudaFuncSetCacheConfig(tiled<4>, cudaFuncCachePreferEqual));
  check(cudaFuncSetCacheConfig(tiled<5>, cudaFuncCachePreferL1));
  for (const unsigned threads : {1, 32, 33, 64, 96, 160, 200, 256}) {
    for (const size_t shared : {0, 1, 3000, 7169, 20'000, 45'000}) {
      for (auto* kernel : {registers<1>, registers<30>, registers<60>, registers<100>,
                           registers<200>, tiled<2>, tiled<3>, tiled<4>, tiled<5>, barriers}) {
        kernel<<<1000, threads, shared>>>(x);
      }
      tiled<1><<<1000, 4 * threads, shared + 15'000>>>(x);
    }
  }
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

bool is_bad(Arguments arguments) {
  return std::string_view(arguments[0]) == "bad";
}

template <typename Launch>
void repeat(int times, Launch launch) {
  auto* x = allocate<float>(kElements);
  for (int time = 0; time < times; ++time) {
    launch(x, time);
  }
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

void idle_device(Arguments arguments) {
  const bool bad = is_bad(arguments);
  repeat(bad ? 2000 : 200, [bad](float* x, int /*time*/) {
    stream<<<bad ? 256 : kFullGrid, 256>>>(x, bad ? 65536 : kElements);
    check(bad ? cudaDeviceSynchronize() : cudaSuccess);
  });
}

void small_grid(Arguments arguments) {
  const unsigned blocks = is_bad(arguments) ? 8 : kFullGrid;
  repeat(30, [blocks](float* x, int /*time*/) { stream<<<blocks, 256>>>(x, kElements); });
}

void group_size(Arguments arguments) {
  const unsigned threads = is_bad(arguments) ? 65 : 96;
  repeat(200, [threads](float* x, int /*time*/) { stream<<<kFullGrid, threads>>>(x, kElements); });
}

void low_occupancy(Arguments arguments) {
  const size_t shared = is_bad(arguments) ? 48'000 : 0;
  repeat(200,
         [shared](float* x, int /*time*/) { stream<<<kFullGrid, 64, shared>>>(x, kElements); });
}

void local_memory(Arguments arguments) {
  auto* kernel = is_bad(arguments) ? indexed<200> : indexed<1>;
  repeat(200, [kernel](float* x, int /*time*/) { kernel<<<kFullGrid, 256>>>(x, kElements); });
}

/// Copies the array in, in `parts` of its length, and works on it.
void upload(const float* host, int times, size_t parts, int launches) {
  repeat(times, [=](float* x, int /*time*/) {
    const size_t length = kElements / parts;
    for (size_t part = 0; part < std::min<size_t>(parts, 4096); ++part) {
      check(cudaMemcpy(x + (part * length), host + (part * length), length * sizeof(float),
                       cudaMemcpyHostToDevice));
    }
    for (int launch = 0; launch < launches; ++launch) {
      stream<<<kFullGrid, 256>>>(x, kElements);
    }
  });
}

float* pinned() {
  float* host = nullptr;
  check(cudaMallocHost(&host, kElements * sizeof(float)));
  return host;
}

void slow_transfers(Arguments arguments) {
  const std::vector<float> pageable(kElements, 1);
  upload(is_bad(arguments) ? pageable.data() : pinned(), 3, 1, 20);
}

void small_transfers(Arguments arguments) {
  upload(pinned(), 1, is_bad(arguments) ? 1 << 20 : 1, 20);
}

void repeated_transfers(Arguments arguments) {
  upload(pinned(), is_bad(arguments) ? 30 : 1, 1, is_bad(arguments) ? 1 : 30);
}

void slow_launches(Arguments arguments) {
  const bool bad = is_bad(arguments);
  repeat(200, [bad](float* x, int time) {
    spin<<<kFullGrid, 256>>>(x, bad && time % 20 == 10 ? 40'000 : 2000);
  });
}

}  // namespace
}  // namespace test
// NOLINTEND(modernize-avoid-c-arrays)

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"occupancy", occupancy},
                       {"idle_device", idle_device},
                       {"small_grid", small_grid},
                       {"group_size", group_size},
                       {"low_occupancy", low_occupancy},
                       {"local_memory", local_memory},
                       {"slow_transfers", slow_transfers},
                       {"small_transfers", small_transfers},
                       {"repeated_transfers", repeated_transfers},
                       {"slow_launches", slow_launches}});
}
