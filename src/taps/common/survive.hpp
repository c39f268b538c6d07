// What a tap needs to outlive the program's exit handlers and its own failures.
#pragma once

#include <cerrno>
#include <exception>

#include "record/recorder.h"

namespace kerntap::taps {

/// The process's one `T`. It is never destroyed: launches go on while the process exits.
template <typename T>
T& immortal() {
  static T& object = *new T;
  return object;
}

/// Runs the tap's own work, and keeps errno. If that runs out of memory, it counts `loss` and the
/// program goes on.
template <typename Work>
void or_count(kerntap_counter loss, Work work) noexcept {
  const int saved_errno = errno;
  try {
    work();
  } catch (const std::exception&) {
    kerntap_recorder_count(loss, 1);
  }
  errno = saved_errno;
}

}  // namespace kerntap::taps
