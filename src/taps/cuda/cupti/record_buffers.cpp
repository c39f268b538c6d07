#include "taps/cuda/cupti/record_buffers.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "taps/cuda/api.hpp"

namespace kerntap::cuda {
namespace {

std::array<std::atomic<uint8_t*>, 8> spare_buffers{};

}  // namespace

uint8_t* take_record_buffer() {
  for (std::atomic<uint8_t*>& spare : spare_buffers) {
    if (uint8_t* buffer = spare.exchange(nullptr)) {
      return buffer;
    }
  }
  return static_cast<uint8_t*>(std::calloc(1, kRecordBufferBytes));
}

void return_record_buffer(uint8_t* buffer) {
  if (buffer == nullptr) {
    return;
  }
  std::memset(buffer, 0, kRecordBufferBytes);
  for (std::atomic<uint8_t*>& spare : spare_buffers) {
    if (uint8_t* none = nullptr; spare.compare_exchange_strong(none, buffer)) {
      return;
    }
  }
  std::free(buffer);
}

void promise_cleared_buffers(bool are_cleared) {
  uint8_t value = are_cleared ? 1 : 0;
  size_t bytes = sizeof value;
  cupti().cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &bytes, &value);
}

}  // namespace kerntap::cuda
