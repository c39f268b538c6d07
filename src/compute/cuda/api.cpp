#include "compute/cuda/api.hpp"

#include <fmt/core.h>

#include "compute/library.hpp"

namespace kerntap::compute::cuda {
namespace {

std::string text_from(const Api& cu, CUresult result) {
  const char* name = nullptr;
  return cu.error_name(result, &name) == CUDA_SUCCESS
             ? name
             : fmt::format("CUDA error {}", static_cast<int>(result));
}

Api start_driver() {
  Api all;
  try {
    const Library driver("libcuda.so.1");
#define KERNTAP_LOAD(name, symbol, ...) driver.load(all.name, symbol);
    KERNTAP_CUDA_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
  } catch (const Unavailable& error) {
    throw Unavailable(
        fmt::format("it needs NVIDIA's driver for CUDA 12.4 or newer ({})", error.what()));
  }
  if (const CUresult result = all.init(0); result != CUDA_SUCCESS) {
    throw Unavailable("NVIDIA's driver did not start: " + text_from(all, result));
  }
  return all;
}

}  // namespace

const Api& api() {
  static const Api started = start_driver();
  return started;
}

std::string result_text(CUresult result) {
  return text_from(api(), result);
}

size_t attribute_of(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(api().device_attribute(&value, which, device));
  return static_cast<size_t>(value);
}

int capability_of(CUdevice device) {
  return static_cast<int>(
      (10 * attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
      attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

}  // namespace kerntap::compute::cuda
