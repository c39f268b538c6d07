// Short forms of OpenCL calls for test programs. Any error ends the program.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstring>
#include <vector>

#include "programs/scenario.hpp"

namespace test {

inline void check(cl_int status, std::source_location where = std::source_location::current()) {
  require(status == CL_SUCCESS, status, where);
}

/// Calls a function whose last parameter is its status.
template <typename Function, typename... Given>
auto create(Function function, Given... arguments) {
  cl_int status = CL_SUCCESS;
  auto* object = function(arguments..., &status);
  check(status);
  return object;
}

/// A context on the platform whose name holds TEST_OPENCL_PLATFORM, by default PoCL.
struct OpenCl {
  OpenCl() {
    const char* wanted = std::getenv("TEST_OPENCL_PLATFORM");
    std::array<cl_platform_id, 8> platforms{};
    cl_uint count = 0;
    check(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
    for (cl_platform_id platform : std::span(platforms).first(count)) {
      std::array<char, 256> name{};
      check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
      if (std::strstr(name.data(), wanted != nullptr ? wanted : "Portable") != nullptr) {
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
      }
    }
    context = create(clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  }

  [[nodiscard]] cl_command_queue queue(cl_command_queue_properties flags = 0) const {
    return create(clCreateCommandQueue, context, device, flags);
  }

  [[nodiscard]] cl_mem buffer(size_t bytes) const {
    return create(clCreateBuffer, context, cl_mem_flags{CL_MEM_READ_WRITE}, bytes, nullptr);
  }

  [[nodiscard]] cl_program program(const char* source) const {
    return create(clCreateProgramWithSource, context, 1U, &source, nullptr);
  }

  [[nodiscard]] cl_kernel kernel(const char* source, const char* name,
                                 const char* options = "-cl-kernel-arg-info") const {
    cl_program built = program(source);
    check(clBuildProgram(built, 0, nullptr, options, nullptr, nullptr));
    return create(clCreateKernel, built, name);
  }

  /// A kernel of this name that does nothing with its one int, which is 0.
  [[nodiscard]] cl_kernel marker(const char* name) const;

  cl_device_id device = nullptr;
  cl_context context = nullptr;
};

template <typename... Values>
void set_args(cl_kernel kernel, const Values&... values) {
  cl_uint index = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
  (check(clSetKernelArg(kernel, index++, sizeof values, static_cast<const void*>(&values))), ...);
}

inline cl_kernel OpenCl::marker(const char* name) const {
  cl_kernel made = kernel(
      "kernel void a(int i) {} kernel void b(int i) {} kernel void c(int i) {} kernel void d(int "
      "i) {}",
      name);
  set_args(made, 0);
  return made;
}

/// Launches one work-item.
inline void launch(cl_command_queue queue, cl_kernel kernel, cl_event* done = nullptr,
                   const std::vector<cl_event>& after = {}) {
  const size_t one = 1;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one,
                               static_cast<cl_uint>(after.size()),
                               after.empty() ? nullptr : after.data(), done));
}

}  // namespace test
