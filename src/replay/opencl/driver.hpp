// The OpenCL functions that a replay needs beside those of the kernel runtime.
#pragma once

#include <string>

#include "compute/library.hpp"
#include "compute/opencl/api.hpp"
#include "replay/request.hpp"

namespace kerntap::replay::opencl {

using compute::opencl::answer;
using compute::opencl::api;
using compute::opencl::text_answer;

#define KERNTAP_REPLAY_OPENCL_FUNCTIONS(X) \
  X(clCreateImage)                         \
  X(clCreateKernel)                        \
  X(clCreateSampler)                       \
  X(clCreateSubBuffer)                     \
  X(clEnqueueCopyBufferToImage)            \
  X(clEnqueueCopyImageToBuffer)            \
  X(clEnqueueSVMMemFill)                   \
  X(clEnqueueSVMMemcpy)                    \
  X(clSVMAlloc)                            \
  X(clSetKernelArgSVMPointer)              \
  X(clSetKernelExecInfo)

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
struct MoreFunctions {
#define KERNTAP_MEMBER(name) decltype(&::name) name = nullptr;
  KERNTAP_REPLAY_OPENCL_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

inline const MoreFunctions& more() {
  static const MoreFunctions loaded = [] {
    MoreFunctions all;
    const compute::Library loader("libOpenCL.so.1");
#define KERNTAP_LOAD(name) loader.load(all.name, #name);
    KERNTAP_REPLAY_OPENCL_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
    return all;
  }();
  return loaded;
}

/// Throws ReplayError with what was being done, such as "restoring its memory".
inline void require(cl_int status, const std::string& activity) {
  if (status != CL_SUCCESS) {
    throw ReplayError(activity + " gave " + compute::opencl::status_text(status));
  }
}

/// Calls a function whose last parameter is its status, and returns what that has made.
template <typename Create, typename... Given>
auto* make(const std::string& activity, Create create, Given... given) {
  cl_int status = CL_SUCCESS;
  auto* object = create(given..., &status);
  require(status, activity);
  return object;
}

/// A device with a context and a queue. Each OpenCL replay has a process of its own, so these and
/// all other objects are never released.
struct Session {
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
};

}  // namespace kerntap::replay::opencl
