// Describes kernel launches. The driver is asked once about each kernel's name, resources and
// parameters, and the answers are cached by the kernel's handle.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "taps/cuda/launches/work.hpp"

namespace kerntap::cuda {

/// What every way of launching a kernel has in common.
struct KernelCall {
  const void* function;  ///< A CUfunction or a CUkernel: the driver takes either.
  std::array<uint64_t, 3> grid;
  std::array<uint64_t, 3> block;
  unsigned dynamic_shared_bytes;
  void** parameters;
  void** extra;
};

/// Reads the members that the driver's structs for a launch all name alike.
template <typename Shape>
KernelCall kernel_call(const Shape& shape, const void* function, void** parameters, void** extra) {
  return {.function = function,
          .grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
          .block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
          .dynamic_shared_bytes = shape.sharedMemBytes,
          .parameters = parameters,
          .extra = extra};
}

/// Describes a launch on the device that the driver numbers `ordinal`.
Work describe_kernel(const KernelCall& call, uint32_t ordinal);

/// Describes a launch whose geometry and arguments were set by earlier calls.
Work describe_legacy_kernel(const void* function, uint32_t ordinal);

/// Whether the kernel's module can launch other kernels from the device.
bool has_device_runtime(const void* handle);

/// Returns the kernel's name, or an empty string if the handle is invalid. It does not add the
/// kernel to the trace.
std::string symbol_of(const void* function, uint32_t ordinal);

/// Call when code is unloaded: a handle may then come back as another kernel's.
void forget_kernel_handles();

}  // namespace kerntap::cuda
