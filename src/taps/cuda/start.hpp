// Starts the CUDA tap, and stops it at exit.
//
// The tap is loaded along with the driver, but it records nothing and makes no file until the
// driver has started. It learns of that inside cuInit, through CUDA_INJECTION64_PATH. If that
// variable does not name the tap, as in light mode, the program's next call starts it.
#pragma once

#include <atomic>

namespace kerntap::cuda {

/// Only start.cpp changes it.
inline constinit std::atomic<bool> has_started = false;

[[gnu::cold, gnu::noinline]] bool start_late() noexcept;

/// Returns whether the tap records.
inline bool start_if_driver_has() {
  return has_started.load(std::memory_order_acquire) || start_late();
}

}  // namespace kerntap::cuda
