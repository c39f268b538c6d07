// No exception may leave the recorder, and it must not change errno. Every entry point goes
// through one of these two functions.
#pragma once

#include <cstdint>
#include <exception>

#include "record/file/system_calls.hpp"
#include "record/recorder.h"
#include "record/session.hpp"

namespace kerntap::record {

/// Runs `work`, and keeps errno. If that runs out of memory, it counts `loss` and gives zero.
template <typename Work>
auto or_lose(kerntap_counter loss, Work work) noexcept {
  const KeptErrno kept;
  try {
    return work();
  } catch (const std::exception&) {
    kerntap_recorder_count(loss, 1);
    return decltype(work())();
  }
}

/// Runs `write` if the process records. Its result is zero if it failed, which counts as `loss`.
template <typename Write>
uint64_t guarded(kerntap_counter loss, Write write) noexcept {
  return or_lose(loss, [&]() -> uint64_t {
    Session* session = Session::instance();
    if (session == nullptr) {
      return 0;
    }
    const uint64_t result = write(*session);
    if (result == 0) {
      session->count(loss);
    }
    return result;
  });
}

}  // namespace kerntap::record
