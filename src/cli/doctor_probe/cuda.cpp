// Launches one kernel through the CUDA driver, which it loads at run time.
#include "cli/doctor_probe/probe.hpp"

namespace kerntap::probe {
namespace {

constexpr const char* kKernel =
    ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry probe() { ret; }\n";

constexpr int kStubLibrary = 34;
constexpr int kNoDevice = 100;
constexpr int kNotFound = 500;

}  // namespace

Verdict probe_cuda() {
  const Library driver("libcuda.so.1");
  int error = driver.found() ? 0 : kStubLibrary;
  const char* failed = "";
  const auto step = [&](const char* name, auto... arguments) {
    if (error == 0) {
      error = driver.call(kNotFound, name, arguments...);
      failed = name;
    }
  };
  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  step("cuInit", 0);
  step("cuDevicePrimaryCtxRetain", &context, 0);
  step("cuCtxSetCurrent", context);
  step("cuModuleLoadData", &module, kKernel);
  step("cuModuleGetFunction", &kernel, module, "probe");
  step("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  step("cuCtxSynchronize");

  if (error == kStubLibrary) {
    return {kAbsent, "no NVIDIA driver (libcuda.so.1) is installed",
            "On a machine with an NVIDIA GPU, install its driver."};
  }
  if (error == kNoDevice) {
    return {kAbsent, "the NVIDIA driver sees no GPU", "Check CUDA_VISIBLE_DEVICES and nvidia-smi."};
  }
  if (error != 0) {
    const char* name = "an unknown error";
    driver.call(kNotFound, "cuGetErrorName", error, &name);
    return {kFailed, std::string(failed) + " gave " + (name != nullptr ? name : "an unknown error"),
            "Check the driver with nvidia-smi."};
  }
  return {};
}

}  // namespace kerntap::probe
