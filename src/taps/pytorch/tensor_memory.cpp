#include "taps/pytorch/tensor_memory.hpp"

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "format/settings.hpp"
#include "record/recorder.h"
#include "taps/hook/redirect.hpp"

namespace kerntap::pytorch {
namespace {

constexpr const char* kUsageSymbol = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* kRefusalSymbol = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";

/// A c10::Device is passed in one register. Its lowest byte is its type, and the next its index.
/// The whole register is handed on, in case a later version has a wider index.
struct TorchDevice {
  uint64_t word;

  [[nodiscard]] bool is_cuda() const { return (word & 0xff) == 1; }
  [[nodiscard]] kerntap_pool pool() const {
    return {KERNTAP_BACKEND_CUDA, static_cast<uint32_t>((word >> 8) & 0xff)};
  }
};

void (*report_usage)(void* block, int64_t bytes, size_t in_use, size_t reserved,
                     TorchDevice device);
void (*report_refusal)(int64_t bytes, size_t in_use, size_t reserved, TorchDevice device);

/// A block that comes back has a negative size.
void on_usage(void* block, int64_t bytes, size_t in_use, size_t reserved, TorchDevice device) {
  const auto address = reinterpret_cast<uintptr_t>(block);
  if (device.is_cuda() && bytes > 0) {
    kerntap_recorder_pool_take(device.pool(), address, static_cast<uint64_t>(bytes));
  } else if (device.is_cuda()) {
    kerntap_recorder_pool_return(device.pool(), address, static_cast<uint64_t>(-bytes));
  }
  report_usage(block, bytes, in_use, reserved, device);
}

void on_refusal(int64_t bytes, size_t in_use, size_t reserved, TorchDevice device) {
  if (device.is_cuda()) {
    const kerntap_refusal refusal{.refuser = KERNTAP_REFUSER_PYTORCH,
                                  .pool = device.pool(),
                                  .bytes = static_cast<uint64_t>(bytes)};
    kerntap_recorder_refusal(&refusal);
  }
  report_refusal(bytes, in_use, reserved, device);
}

}  // namespace

void watch_tensor_memory(const hook::LoadedObject& library) {
  // Light mode does without the tensors, which would cost more than all of its launches.
  if (std::getenv(format::kLightVariable) == nullptr) {
    hook::intercept(library, kUsageSymbol, report_usage, on_usage);
  }
  hook::intercept(library, kRefusalSymbol, report_refusal, on_refusal);
}

}  // namespace kerntap::pytorch
