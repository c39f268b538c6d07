#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "format/side_files.hpp"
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

  /// Writes into the trace how far the streams have come, in case the shared memory is lost.
  void write_progress();

 private:
  static constexpr size_t kSlots = format::ProgressPage::kSlots;

  void register_page(CUcontext context);
  std::optional<size_t> slot_for(Stream& stream);
  void give_up(const char* function, const char* error);

  std::mutex mutex_;
  format::ProgressPage* page_ = nullptr;
  CUcontext context_ = nullptr;
  std::atomic<CUdeviceptr> address_ = 0;
  std::atomic<bool> given_up_ = false;
  size_t next_slot_ = 0;
  std::vector<uint64_t> written_;  ///< By slot, the last launch that went into the trace.
};

}  // namespace kerntap::cuda
