// The same kernels for every device: as source, and as callables for the CPU.
#pragma once

#include <algorithm>
#include <cstdint>
#include <future>
#include <optional>
#include <string>

#include "kerntap/compute.hpp"

namespace test {

namespace kt = kerntap;

inline constexpr const char* kCudaDialect = R"(
#define KERNEL __global__ void
#define GLOBAL
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define Z (blockIdx.z * blockDim.z + threadIdx.z)
#define LOCAL_X threadIdx.x
#define BLOCK_X blockDim.x
#define SHARED_PARAMETER
#define SHARED_DECLARATION extern __shared__ int tile[];
#define BARRIER __syncthreads()
)";

inline constexpr const char* kOpenClDialect = R"(
#define KERNEL kernel void
#define GLOBAL global
#define X get_global_id(0)
#define Y get_global_id(1)
#define Z get_global_id(2)
#define LOCAL_X get_local_id(0)
#define BLOCK_X get_local_size(0)
#define SHARED_PARAMETER , local int* tile
#define SHARED_DECLARATION
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
)";

inline constexpr const char* kKernels = R"(
KERNEL saxpy(GLOBAL float* y, GLOBAL const float* x, float a, int n) {
  if (X < n) y[X] += a * x[X];
}
KERNEL visit(GLOBAL int* cells, int width, int height) {
  cells[(Z * height + Y) * width + X] += 1 + X + 100 * Y + 10000 * Z;
}
KERNEL reverse(GLOBAL int* values SHARED_PARAMETER) {
  SHARED_DECLARATION
  tile[LOCAL_X] = values[X];
  BARRIER;
  values[X] = tile[BLOCK_X - 1 - LOCAL_X];
}
KERNEL churn(GLOBAL unsigned* out, GLOBAL const unsigned* a, GLOBAL const unsigned* b, int rounds) {
  unsigned value = a[0] + 3 * b[0];
  for (int i = 0; i < rounds; ++i) value = (value ^ (value >> 7)) * 1664525u + 1u;
  out[0] = value;
}
)";

/// What `churn` computes. It takes some tens of milliseconds for kSlow rounds.
inline unsigned churned(unsigned a, unsigned b, int rounds) {
  unsigned value = a + (3 * b);
  for (int round = 0; round < rounds; ++round) {
    value = ((value ^ (value >> 7)) * 1664525U) + 1U;
  }
  return value;
}
inline constexpr int kSlow = 10'000'000;

inline std::string in_dialect(const kt::Device& device, const std::string& source) {
  return (device.backend() == kt::Backend::kCuda ? kCudaDialect : kOpenClDialect) + source;
}

inline kt::Kernel cpu_kernel(const kt::Device& cpu, const std::string& name) {
  if (name == "saxpy") {
    return cpu.kernel(name, [](kt::IndexRange range, float* y, const float* x, float a, int n) {
      for (const size_t i : range) {
        if (std::cmp_less(i, n)) {
          y[i] += a * x[i];
        }
      }
    });
  }
  if (name == "visit") {
    return cpu.kernel(name, [](const kt::IndexRange& range, std::span<int> cells, unsigned width,
                               unsigned height) {
      for (const size_t z : range.z) {
        for (const size_t y : range.y) {
          for (const size_t x : range.x) {
            cells[(((z * height) + y) * width) + x] +=
                static_cast<int>(1 + x + (100 * y) + (10000 * z));
          }
        }
      }
    });
  }
  if (name == "reverse") {
    return cpu.kernel(name, [](kt::IndexRange range, int* values) {
      auto* tile = reinterpret_cast<int*>(range.shared.data());
      std::copy_n(values + range.x.front(), range.x.size(), tile);
      std::reverse_copy(tile, tile + range.x.size(), values + range.x.front());
    });
  }
  return cpu.kernel(name, [](kt::IndexRange, unsigned* out, const unsigned* a, const unsigned* b,
                             int rounds) { *out = churned(*a, *b, rounds); });
}

inline kt::Kernel kernel_on(const kt::Device& device, const std::string& name) {
  return device.backend() == kt::Backend::kCpu
             ? cpu_kernel(device, name)
             : device.compile(in_dialect(device, kKernels)).kernel(name);
}

/// `cpu`, `cuda`, `pocl`, or `nvidia` for its OpenCL.
inline std::optional<kt::Device> find_device(const std::string& which) {
  const std::string driver = which == "pocl" ? "Portable" : "NVIDIA";
  for (const kt::DeviceInfo& info :
       which == "cpu" ? std::vector{kt::Device::open(which).info()} : kt::Device::list()) {
    if (info.id.starts_with(which) ||
        ((which == "pocl" || which == "nvidia") && info.driver.starts_with(driver))) {
      return kt::Device::open(info.id);
    }
  }
  return std::nullopt;
}

/// An event that ends when it is told to.
class Gate {
 public:
  Gate() {
    const kt::Device cpu = kt::Device::open("cpu");
    const auto wait = [opened = opening_.get_future().share()](kt::IndexRange) { opened.get(); };
    event = cpu.kernel("gate", wait).launch({.grid = {1}, .queue = cpu.new_queue()});
  }

  void open() { opening_.set_value(); }
  void fail() {
    opening_.set_exception(std::make_exception_ptr(std::runtime_error("it was barred")));
  }

  kt::Event event;

 private:
  std::promise<void> opening_;
};

}  // namespace test
