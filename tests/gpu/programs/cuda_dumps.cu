// Kernels that dump. tests/gpu/test_dumps.py says what each must give.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cuda/std/array>
#include <cuda/std/complex>
#include <kerntap/dump.cuh>
#include <kerntap/trace.hpp>
#include <vector>

#include "gpu/programs/check.hpp"

namespace kt = kerntap;

/// In cuda_dumps_other.cu.
void launch_from_other_file(int tag, cudaStream_t stream);

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace test {
namespace {

template <typename T, typename Bits>
__device__ T from_bits(Bits bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

__device__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

void finish() {
  check(cudaDeviceSynchronize());
}

__global__ void every_pattern() {
  const unsigned bits = (blockIdx.x * blockDim.x) + threadIdx.x;
  kt::dump_fragment("half", from_bits<__half>(bits));
  kt::dump_fragment("bfloat16", from_bits<__nv_bfloat16>(bits));
  kt::dump_fragment("e4m3", from_bits<__nv_fp8_e4m3>(bits), {.blocks = 1});
  kt::dump_fragment("e5m2", from_bits<__nv_fp8_e5m2>(bits), {.blocks = 1});
}

__global__ void every_type() {
  const float floats[] = {0.25F, 1e-8F, -0.0F, from_bits<float>(0x7fc01234), from_bits<float>(1)};
  kt::dump_fragment("float", floats);
  kt::dump_fragment("double", cuda::std::array{0.1, 1e-300});
  kt::dump_fragment("int64", (1LL << 53) + 1);
  kt::dump_fragment("uint64", ~0ULL);
  kt::dump_fragment("int128", -(static_cast<__int128>(1) << 100));
  kt::dump_fragment("int8", make_char2(-128, 127));
  kt::dump_fragment("uint16", static_cast<unsigned short>(65535));
  const bool truths[2][2] = {{true, false}, {false, true}};
  kt::dump_fragment("bool", truths);
  kt::dump_fragment("half2", __floats2half2_rn(1.5F, -2.0F));
  kt::dump_fragment("complex64", cuda::std::complex<float>(1.5F, -2.0F));
  kt::dump_fragment("complex128", cuda::std::complex<double>(0.1, 3));
  kt::dump_fragment<kt::Int4>("int4", static_cast<unsigned short>(0x87f1));
  kt::dump_fragment<kt::Float4E2M1>("fp4", static_cast<unsigned short>(0xf731));
  kt::dump_fragment<kt::TFloat32>("tf32", 1.0F + (1.0F / 1024) + (1.0F / 4096));
}

__global__ void wmma_fragments() {
  using namespace nvcuda;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, static_cast<float>(threadIdx.x));
  kt::dump_fragment("sums", sums);
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left;
  wmma::fill_fragment(left, __float2half(0.5F));
  kt::dump_fragment("left", left);
}

__global__ void long_fragment() {
  int values[128];
  const unsigned thread = (threadIdx.y * blockDim.x) + threadIdx.x;
  const unsigned block = (blockIdx.y * gridDim.x) + blockIdx.x;
  for (unsigned index = 0; index < 128; ++index) {
    values[index] = static_cast<int>((((block * 40) + thread) * 128) + index);
  }
  kt::dump_fragment("all", values);
  kt::dump_fragment("part", values,
                    {.blocks = {3, 2}, .threads = 33U, .elements = size_t{10}, .stride = 4});
}

/// Warp 2 dumps in a loop while the others wait at a barrier, and its lanes diverge.
__global__ void specialized() {
  __shared__ float tile[33];
  if (threadIdx.x / 32 == 2) {
    for (unsigned pass = 0; pass < 3; ++pass) {
      float values[33];
      for (unsigned index = 0; index < 33; ++index) {
        values[index] = static_cast<float>((pass * 10000) + (threadIdx.x * 100) + index);
      }
      kt::dump_fragment("own", values);
      if (threadIdx.x == 70) {
        memcpy(tile, values, sizeof tile);
      }
      __syncwarp();
      kt::dump_shared("tile", tile, 33, {.thread = 64});
      kt::dump_shared("forgotten", tile, 33);
      __syncwarp();
    }
    if (threadIdx.x % 2 == 0) {
      kt::dump_fragment("even", threadIdx.x);
    } else {
      kt::dump_fragment("odd", threadIdx.x);
    }
  }
  __syncthreads();
}

/// The tile ends where shared memory does.
__global__ void whole_shared(int count) {
  extern __shared__ short dynamic[];
  const auto end = static_cast<unsigned>(count);
  for (unsigned index = threadIdx.x; index < end; index += blockDim.x) {
    dynamic[index] = static_cast<short>((blockIdx.x * 10000) + index);
  }
  __syncthreads();
  kt::dump_shared("tile", dynamic, count, {.row_length = 64});
  kt::dump_shared("rows", reinterpret_cast<short (*)[2][4]>(dynamic), 12);
}

__global__ void wrong_calls(const float* null) {
  __shared__ float tile[64];
  const float values[8] = {};
  kt::dump_shared("null", null, 4);
  kt::dump_shared("empty", tile, 0);
  kt::dump_shared("beyond", tile, 100000);
  kt::dump_fragment("stride", values, {.stride = 0});
  kt::dump_fragment("elements", values, {.elements = 9});
  kt::dump_fragment("threads", values, {.threads = -1});
  kt::dump_fragment("sound", values, {.blocks = 1, .threads = 1});
}

__global__ void tagged(int tag, long long cycles) {
  kt::dump_fragment("tag", tag);
  spin(cycles);
  kt::dump_fragment("tag", tag);
}

__global__ void sixteen() {
  unsigned values[16];
  for (unsigned index = 0; index < 16; ++index) {
    values[index] = (((blockIdx.x * blockDim.x) + threadIdx.x) * 16) + index;
  }
  kt::dump_fragment("sixteen", values);
}

__global__ void dump_then_fault(int tag, int* nowhere) {
  kt::dump_fragment("tag", tag);
  *nowhere = tag;
}

constexpr long long kMillisecond = 1'500'000;

void patterns(Arguments /*arguments*/) {
  every_pattern<<<256, 256>>>();
  finish();
}

void types(Arguments /*arguments*/) {
  every_type<<<1, 1>>>();
  finish();
}

void fragments(Arguments /*arguments*/) {
  wmma_fragments<<<1, 32>>>();
  long_fragment<<<dim3(3, 2), dim3(8, 5)>>>();
  finish();
}

void one_warp(Arguments /*arguments*/) {
  specialized<<<1, 128>>>();
  finish();
}

void shared(Arguments /*arguments*/) {
  int in_clusters = 0;
  check(cudaDeviceGetAttribute(&in_clusters, cudaDevAttrClusterLaunch, 0));
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension,
                              .val = {.clusterDim = {2, 1, 1}}};
  const cudaLaunchConfig_t config{2, 96, 8192, nullptr, &cluster, in_clusters != 0 ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, whole_shared, 4096));
  finish();
}

void mistakes(Arguments /*arguments*/) {
  for (int launch = 0; launch < 2; ++launch) {
    wrong_calls<<<8, 64>>>(nullptr);
  }
  finish();
}

/// Launches that overlap, from two files.
void streams(Arguments arguments) {
  const auto count = static_cast<int>(number(arguments[0]));
  std::vector<cudaStream_t> all(count);
  std::ranges::generate(all, new_stream);
  launch_from_other_file(0, all[0]);
  for (int tag = 1; tag <= 3 * count; ++tag) {
    if (tag % 3 == 0) {
      launch_from_other_file(tag, all[tag % count]);
    } else {
      tagged<<<1, 32, 0, all[tag % count]>>>(tag, 20 * kMillisecond);
    }
  }
  finish();
}

void graph(Arguments /*arguments*/) {
  cudaStream_t stream = new_stream();
  cudaStream_t side = new_stream();
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  tagged<<<1, 32, 0, stream>>>(1, 0);
  wait_for(side, stream);
  tagged<<<1, 32, 0, stream>>>(2, kMillisecond);
  launch_from_other_file(3, side);
  wait_for(stream, side);
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamEndCapture(stream, &captured));
  check(cudaGraphInstantiate(&executable, captured));
  tagged<<<1, 32, 0, side>>>(4, 20 * kMillisecond);
  for (int replay = 0; replay < 3; ++replay) {
    check(cudaGraphLaunch(executable, stream));
  }
  finish();
}

void many(Arguments arguments) {
  for (long launch = 0; launch < number(arguments[0]); ++launch) {
    sixteen<<<1024, 128>>>();
    finish();
  }
}

void paused_and_reset(Arguments /*arguments*/) {
  tagged<<<1, 32>>>(1, 0);
  kt::pause();
  tagged<<<1, 32>>>(2, 0);
  kt::resume();
  finish();
  check(cudaDeviceReset());
  tagged<<<1, 32>>>(3, 0);
  finish();
  _exit(0);
}

void fault(Arguments /*arguments*/) {
  tagged<<<1, 32, 0, new_stream()>>>(1, 500 * kMillisecond);
  dump_then_fault<<<1, 32, 0, new_stream()>>>(2, nullptr);
  require(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  std::abort();
}

void hang(Arguments /*arguments*/) {
  tagged<<<1, 32>>>(1, 0);
  tagged<<<1, 32>>>(2, 5000 * kMillisecond);
  sleep(1);
  std::raise(SIGKILL);
}

}  // namespace
}  // namespace test
// NOLINTEND(modernize-avoid-c-arrays)

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"patterns", patterns},
                       {"types", types},
                       {"fragments", fragments},
                       {"one-warp", one_warp},
                       {"shared", shared},
                       {"mistakes", mistakes},
                       {"streams", streams},
                       {"graph", graph},
                       {"many", many},
                       {"paused-and-reset", paused_and_reset},
                       {"fault", fault},
                       {"hang", hang}});
}
