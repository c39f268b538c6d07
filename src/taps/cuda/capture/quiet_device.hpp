// Keeps a device to one launch while that launch is captured. Other work could change the memory
// between the two copies, and its changes would then pass for the launch's own.
#pragma once

#include <atomic>

#include "probes/capture/launch_capture.hpp"
#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// While it lasts, the program's other threads are held up at their next call of the driver. No
/// wait here is without a limit, because the work on a device can be waiting for the program.
class QuietDevice {
 public:
  /// Waits for the stream, and then briefly for the context's other streams. Throws
  /// probes::Refused if the stream does not come to its end.
  QuietDevice(CUcontext context, CUstream stream);
  QuietDevice(const QuietDevice&) = delete;
  QuietDevice& operator=(const QuietDevice&) = delete;
  ~QuietDevice();

  [[nodiscard]] CUcontext context() const { return context_; }

  /// Whether other streams may still be running.
  [[nodiscard]] bool has_neighbours() const { return has_neighbours_; }

  /// Waits for what is in the stream now.
  [[nodiscard]] capture::End wait_for_stream() const;

  /// Every call of the program passes here on its way into the driver.
  static void wait_until_released() {
    if (is_held_.load(std::memory_order_relaxed)) [[unlikely]] {
      is_held_.wait(true);
    }
  }

 private:
  [[nodiscard]] bool wait_for_other_streams() const;

  // NOLINTNEXTLINE(readability-identifier-naming)
  static inline constinit std::atomic<bool> is_held_ = false;

  CUcontext context_;
  CUstream stream_;
  bool has_neighbours_ = false;
};

}  // namespace kerntap::cuda
