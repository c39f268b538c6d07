// The OpenCL functions that the runtime calls, listed once and loaded at run time.
#pragma once

#include <CL/cl.h>

#include <array>
#include <string>
#include <vector>

#include "kerntap/compute/error.hpp"

namespace kerntap::compute::opencl {

#define KERNTAP_OPENCL_FUNCTIONS(X) \
  X(clBuildProgram)                 \
  X(clCreateBuffer)                 \
  X(clCreateCommandQueue)           \
  X(clCreateContext)                \
  X(clCreateKernelsInProgram)       \
  X(clCreateProgramWithBinary)      \
  X(clCreateProgramWithSource)      \
  X(clEnqueueBarrierWithWaitList)   \
  X(clEnqueueCopyBuffer)            \
  X(clEnqueueFillBuffer)            \
  X(clEnqueueMapBuffer)             \
  X(clEnqueueMarkerWithWaitList)    \
  X(clEnqueueMigrateMemObjects)     \
  X(clEnqueueNDRangeKernel)         \
  X(clEnqueueReadBuffer)            \
  X(clEnqueueUnmapMemObject)        \
  X(clEnqueueWriteBuffer)           \
  X(clFinish)                       \
  X(clFlush)                        \
  X(clGetDeviceIDs)                 \
  X(clGetDeviceInfo)                \
  X(clGetEventInfo)                 \
  X(clGetEventProfilingInfo)        \
  X(clGetKernelArgInfo)             \
  X(clGetKernelInfo)                \
  X(clGetKernelWorkGroupInfo)       \
  X(clGetMemObjectInfo)             \
  X(clGetPlatformIDs)               \
  X(clGetPlatformInfo)              \
  X(clGetProgramBuildInfo)          \
  X(clGetProgramInfo)               \
  X(clReleaseCommandQueue)          \
  X(clReleaseEvent)                 \
  X(clReleaseKernel)                \
  X(clReleaseMemObject)             \
  X(clReleaseProgram)               \
  X(clSetKernelArg)                 \
  X(clWaitForEvents)

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
struct Api {
#define KERNTAP_MEMBER(name) decltype(&::name) name = nullptr;
  KERNTAP_OPENCL_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

/// Throws Unavailable.
const Api& api();

/// The devices of all platforms. Throws Unavailable if there are none.
std::vector<cl_device_id> find_devices();

std::string status_text(cl_int status);

inline void check(cl_int status) {
  if (status != CL_SUCCESS) [[unlikely]] {
    throw ComputeError("the driver answered " + status_text(status));
  }
}

/// Calls a function whose last parameter is its status.
template <typename Create, typename... Given>
auto* created(Create create, Given... given) {
  cl_int status = CL_SUCCESS;
  auto* object = create(given..., &status);
  check(status);
  return object;
}

/// One answer of a clGet...Info function.
template <typename Value, typename Get, typename... Keys>
Value answer(Get get, Keys... keys) {
  Value value{};
  check(get(keys..., sizeof(std::array<Value, 1>), static_cast<void*>(&value), nullptr));
  return value;
}

template <typename Get, typename... Keys>
std::string text_answer(Get get, Keys... keys) {
  size_t size = 0;
  check(get(keys..., 0, nullptr, &size));
  std::string text(size + 1, '\0');
  check(get(keys..., size, text.data(), nullptr));
  return text.substr(0, text.find('\0'));
}

}  // namespace kerntap::compute::opencl
