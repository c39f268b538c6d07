#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "taps/cuda/streams.hpp"

namespace kerntap::cuda {

/// For --pinpoint: behind each launch the device writes that launch's id into host memory. So it is
/// known how far each stream has come, when a fault has wiped out CUPTI's records.
class Markers {
 public:
  /// Null unless the user asked for them.
  static Markers* instance();

  /// Call when a context is destroyed, which ends what it has registered.
  static void forget_context(CUcontext context);

  /// Call before a launch, so that no set-up comes between it and its marker.
  void prepare(CUcontext context) {
    if (address_.load(std::memory_order_acquire) == 0) {
      register_page(context);
    }
  }

  /// Puts a marker behind a launch that the driver has taken.
  void mark(Stream& stream, CUstream handle, uint64_t launch);

 private:
  void register_page(CUcontext context);
  void give_up(const char* function, const char* error);

  std::mutex mutex_;
  CUcontext context_ = nullptr;
  std::atomic<CUdeviceptr> address_ = 0;
  std::atomic<bool> given_up_ = false;
};

}  // namespace kerntap::cuda
