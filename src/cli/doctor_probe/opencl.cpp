// Launches a kernel through the OpenCL loader, which it loads at run time.
#include <array>
#include <cstdint>

#include "cli/doctor_probe/probe.hpp"

namespace kerntap::probe {
namespace {

using Handle = void*;
using Handles = std::array<Handle, 16>;

constexpr uint64_t kAllDeviceTypes = 0xffffffff;
constexpr int kMissing = -59;  // CL_INVALID_OPERATION

/// Returns the first error, or 0.
int launch_on(const Library& loader, Handle device) {
  int error = 0;
  const auto create = [&](const char* name, auto... arguments) {
    return error == 0 ? loader.call(Handle{}, name, arguments..., &error) : nullptr;
  };
  const auto step = [&](const char* name, auto... arguments) {
    error = error == 0 ? loader.call(kMissing, name, arguments...) : error;
  };
  const char* source = "kernel void probe(void) {}";
  const size_t size = 1;
  const size_t none = 0;
  Handle context = create("clCreateContext", nullptr, 1, &device, nullptr, nullptr);
  Handle queue = create("clCreateCommandQueue", context, device, uint64_t{0});
  Handle program = create("clCreateProgramWithSource", context, 1, &source, nullptr);
  step("clBuildProgram", program, none, nullptr, nullptr, nullptr, nullptr);
  Handle kernel = create("clCreateKernel", program, "probe");
  step("clEnqueueNDRangeKernel", queue, kernel, 1, nullptr, &size, nullptr, none, nullptr, nullptr);
  step("clFinish", queue);
  return error;
}

}  // namespace

Verdict probe_opencl() {
  const Library loader("libOpenCL.so.1");
  if (!loader.found()) {
    return {kAbsent, "no OpenCL loader (libOpenCL.so.1) is installed",
            "On Debian or Ubuntu: apt install ocl-icd-libopencl1 pocl-opencl-icd"};
  }
  Verdict verdict = {kAbsent, "no OpenCL driver offers a device",
                     "Install your GPU's driver or, for the CPU: apt install pocl-opencl-icd"};
  Handles platforms{};
  loader.call(kMissing, "clGetPlatformIDs", platforms.size(), platforms.data(), nullptr);
  for (Handle platform : platforms) {
    Handle device = nullptr;
    if (platform == nullptr || loader.call(kMissing, "clGetDeviceIDs", platform, kAllDeviceTypes, 1,
                                           &device, nullptr) != 0) {
      continue;
    }
    // One working platform is enough: others are often left over from absent hardware.
    const int error = launch_on(loader, device);
    if (error == 0) {
      verdict = {};
    } else if (verdict.status != 0) {
      verdict = {kFailed, "a test launch gave OpenCL error " + std::to_string(error),
                 "Check the driver with clinfo."};
    }
  }
  return verdict;
}

}  // namespace kerntap::probe
