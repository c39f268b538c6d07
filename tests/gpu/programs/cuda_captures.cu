// Launches for `run --capture`. Each scenario prints its results, which a capture must not change.
#include <cooperative_groups.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <numeric>
#include <thread>
#include <vector>

#include "gpu/programs/check.hpp"

constexpr int kCount = 1024;

struct View {
  char tag;
  const float* in;
  int count;
  float* out;
};

using Operation = float (*)(float);

__device__ float twice(float x) {
  return 2 * x;
}
__device__ float negated(float x) {
  return -x;
}

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is not for device code.
__constant__ float weights[4];
__device__ int calls = 5;
__device__ int* counter = &calls;
__device__ float* stash;
__device__ Operation operations[2] = {twice, negated};
__managed__ int total;
// NOLINTEND(modernize-avoid-c-arrays)

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const auto at = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
#ifdef PLANT_BUG
  n -= 3;
#endif
  if (at < n) {
    y[at] += a * x[at];
  }
}

__global__ void in_struct(View view) {
  view.out[threadIdx.x] =
      view.in[view.count - 1 - static_cast<int>(threadIdx.x)] + static_cast<float>(view.tag);
}

__global__ void through_table(float*** tables) {
  tables[0][blockIdx.x][threadIdx.x] += static_cast<float>(blockIdx.x + 1);
}

__global__ void with_variables(int which, Operation given, int* same_counter) {
  stash[threadIdx.x] = given(operations[which](stash[threadIdx.x])) * weights[threadIdx.x % 4];
  if (threadIdx.x == 0) {
    *counter += 1;
    *same_counter *= 3;
    total += calls;
  }
}

__global__ void on_every_kind(const float* managed, float* pinned, float* registered,
                              float* pooled) {
  pinned[threadIdx.x] += managed[threadIdx.x];
  registered[threadIdx.x] += pinned[threadIdx.x];
  pooled[threadIdx.x] = registered[threadIdx.x];
}

/// It needs more shared memory than a kernel gets unasked, and all of its blocks at once.
__global__ void together(float* x) {
  extern __shared__ float room[];  // NOLINT(modernize-avoid-c-arrays)
  room[20000 + threadIdx.x] = x[(blockIdx.x * blockDim.x) + threadIdx.x];
  cooperative_groups::this_grid().sync();
  x[((gridDim.x - 1 - blockIdx.x) * blockDim.x) + threadIdx.x] = room[20000 + threadIdx.x];
}

__global__ void step(int* x, int times, int plus) {
  x[threadIdx.x] = (x[threadIdx.x] * times) + plus;
}

__global__ void racing_sum(const float* x, float* sum) {
  atomicAdd(sum, x[threadIdx.x] * (1.0F + (1e-3F * static_cast<float>(blockIdx.x))));
}

__global__ void from_texture(cudaTextureObject_t texture, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(texture, static_cast<int>(threadIdx.x));
}

/// It gives up after a few seconds, so that no test leaves a kernel running.
__global__ void wait_for_host(const volatile int* flag) {
  for (const long long begin = clock64(); *flag == 0 && clock64() - begin < 10'000'000'000;) {
  }
}

namespace test {
namespace {

void fill(float* host) {
  std::iota(host, host + kCount, 1.0F);
}

float* counting() {
  std::array<float, kCount> host{};
  fill(host.data());
  auto* memory = allocate<float>(kCount);
  check(cudaMemcpy(memory, host.data(), sizeof host, cudaMemcpyDefault));
  return memory;
}

template <typename T>
void print(const T* memory, size_t count = kCount) {
  std::vector<T> host(count);
  check(cudaMemcpy(host.data(), memory, count * sizeof(T), cudaMemcpyDefault));
  double sum = 0;
  for (size_t index = 0; index < count; ++index) {
    sum += static_cast<double>(host[index]) * static_cast<double>(index + 1);
  }
  std::printf("%.0f\n", sum);
}

template <typename T>
T* copied(const std::vector<T>& host) {
  auto* memory = allocate<T>(host.size());
  check(cudaMemcpy(static_cast<void*>(memory), static_cast<const void*>(host.data()),
                   host.size() * sizeof(T), cudaMemcpyDefault));
  return memory;
}

void in_place(Arguments /*arguments*/) {
  const float* x = counting();
  float* y = counting();
  for (int turn = 1; turn <= 3; ++turn) {
    saxpy<<<4, 256>>>(kCount, static_cast<float>(turn), x, y);
  }
  print(y);
}

void use_variables() {
  float* values = counting();
  const std::array<float, 4> given = {1, 2, 3, 4};
  check(cudaMemcpyToSymbol(weights, given.data(), sizeof given));
  check(cudaMemcpyToSymbol(stash, static_cast<const void*>(&values), sizeof values));
  Operation first = nullptr;
  check(cudaMemcpyFromSymbol(static_cast<void*>(&first), operations, sizeof first));
  void* same_counter = nullptr;
  check(cudaGetSymbolAddress(&same_counter, calls));
  total = 100;
  with_variables<<<1, kCount>>>(1, first, static_cast<int*>(same_counter));
  print(values);
  std::printf("%d\n", total);
}

void use_every_kind() {
  float* managed = nullptr;
  float* pinned = nullptr;
  float* pooled = nullptr;
  std::vector<float> registered(kCount, 7);
  check(cudaMallocManaged(&managed, kCount * sizeof(float)));
  check(cudaMallocHost(&pinned, kCount * sizeof(float)));
  check(cudaMallocAsync(&pooled, kCount * sizeof(float), nullptr));
  check(cudaHostRegister(registered.data(), kCount * sizeof(float), cudaHostRegisterDefault));
  fill(managed);
  fill(pinned);
  on_every_kind<<<1, kCount>>>(managed, pinned, registered.data(), pooled);
  print(pooled);
  check(cudaHostUnregister(registered.data()));
}

void kinds(Arguments /*arguments*/) {
  float* out = counting();
  in_struct<<<1, 512>>>({3, counting(), kCount, out + 256});
  print(out);
  const std::vector<float*> rows = {counting(), counting(), counting()};
  through_table<<<3, kCount>>>(copied(std::vector{copied(rows)}));
  print(rows[2]);
  use_variables();
  use_every_kind();
  constexpr int kSharedBytes = 90'000;
  check(cudaFuncSetAttribute(together, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes));
  std::array<void*, 1> arguments = {static_cast<void*>(&out)};
  check(cudaLaunchCooperativeKernel(together, 4, 256, arguments.data(), kSharedBytes));
  print(out);
}

/// A graph with a copy, a branch and a child. It is destroyed before its three replays, and has
/// another child from the second on. With "host" it also has a host function, and with "fault" its
/// second kernel faults.
void graph(Arguments arguments) {
  const std::string_view twist = arguments.empty() ? "" : arguments[0];
  int* x = copied(std::vector<int>(64, 1));
  int* y = copied(std::vector<int>(64, 0));
  cudaStream_t stream = new_stream();
  cudaStream_t side = new_stream();
  cudaGraph_t whole = graph_of(stream, [&] {
    step<<<1, 64, 0, stream>>>(x, 2, 1);
    check(cudaMemcpyAsync(y, x, 64 * sizeof(int), cudaMemcpyDefault, stream));
    wait_for(side, stream);
    step<<<1, 64, 0, stream>>>(twist == "fault" ? x + (1L << 40) : x, 3, 2);
    step<<<1, 64, 0, side>>>(y, 5, 3);
    wait_for(stream, side);
    if (twist == "host") {
      check(cudaLaunchHostFunc(stream, [](void*) { std::puts("host"); }, nullptr));
    }
    check(cudaMemcpyAsync(x + 32, y, 32 * sizeof(int), cudaMemcpyDefault, stream));
  });
  const auto child_with = [&](int plus) {
    return graph_of(stream, [&] { step<<<1, 64, 0, stream>>>(x, 1, plus); });
  };
  std::array<cudaGraphNode_t, 8> nodes{};
  size_t count = nodes.size();
  check(cudaGraphGetNodes(whole, nodes.data(), &count));
  cudaGraphNode_t child = nullptr;
  check(cudaGraphAddChildGraphNode(&child, whole, nodes.data(), count, child_with(10)));
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, whole));
  check(cudaGraphLaunch(executable, stream));
  if (twist == "fault") {
    std::puts(cudaGetErrorName(cudaStreamSynchronize(stream)));
    return;
  }
  check(cudaGraphExecChildGraphNodeSetParams(executable, child, child_with(20)));
  check(cudaGraphDestroy(whole));
  check(cudaGraphLaunch(executable, stream));
  check(cudaGraphLaunch(executable, stream));
  check(cudaStreamSynchronize(stream));
  check(cudaGraphExecDestroy(executable));
  print(x, 64);
}

void atomics(Arguments /*arguments*/) {
  racing_sum<<<4096, 256>>>(counting(), counting());
  check(cudaDeviceSynchronize());
}

/// Another thread keeps changing the other half of the same allocation.
void neighbour(Arguments /*arguments*/) {
  int* x = copied(std::vector<int>(size_t{2} * kCount, 1));
  std::atomic<int> launches = 0;
  std::jthread other([&](const std::stop_token& stop) {
    for (cudaStream_t stream = new_stream(); !stop.stop_requested(); ++launches) {
      saxpy<<<1, 64, 0, stream>>>(64, 1e-3F, reinterpret_cast<float*>(x),
                                  reinterpret_cast<float*>(x));
    }
  });
  while (launches < 100) {
  }
  step<<<1, kCount, 0, new_stream()>>>(x + kCount, 2, 3);
  other.request_stop();
  other.join();
  check(cudaDeviceSynchronize());
  print(x + kCount);
}

void texture(Arguments /*arguments*/) {
  cudaResourceDesc resource{.resType = cudaResourceTypeLinear};
  resource.res.linear = {counting(), cudaCreateChannelDesc<float>(), kCount * sizeof(float)};
  const cudaTextureDesc reading{};
  cudaTextureObject_t object = 0;
  check(cudaCreateTextureObject(&object, &resource, &reading, nullptr));
  auto* out = allocate<float>(kCount);
  from_texture<<<1, kCount>>>(object, out);
  print(out);
}

/// The first kernel ends only when the host has launched the second.
void held(Arguments /*arguments*/) {
  int* x = copied(std::vector<int>(64, 1));
  int* flag = nullptr;
  check(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  cudaFuncAttributes loaded{};  // Loading the second kernel later would wait for the first.
  check(cudaFuncGetAttributes(&loaded, step));
  wait_for_host<<<1, 1>>>(flag);
  step<<<1, 64>>>(x, 2, 3);
  *static_cast<volatile int*>(flag) = 1;
  print(x, 64);
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"in_place", in_place},
                       {"kinds", kinds},
                       {"graph", graph},
                       {"atomics", atomics},
                       {"neighbour", neighbour},
                       {"texture", texture},
                       {"held", held}});
}
