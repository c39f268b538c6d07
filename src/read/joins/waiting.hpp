// What a reader does about the launches of a live process that have not ended yet.
#pragma once

#include <cstdint>

#include "format/codec.hpp"
#include "read/process.hpp"

namespace kerntap::read {

/// What to do with a launch of a live process whose outcome is not in the file yet.
enum class InFlight : uint8_t {
  kReport,    ///< Hand it out as unknown.
  kAwait,     ///< Hand it out when it has ended, or its process has.
  kAnnounce,  ///< If it takes long, hand it out as unknown, and again when it has ended.
};

/// Whether, and how long, the stages of one process's reader wait for what is not written yet.
struct Waiting {
  /// How long something that has not ended may hold up the launches behind it.
  static constexpr int64_t kPatienceNs = 300'000'000;

  const Process* process;
  InFlight rule;
  int64_t now_ns = 0;  ///< When the process was last updated.

  [[nodiscard]] bool more_may_come() const { return rule != InFlight::kReport && process->alive(); }

  [[nodiscard]] bool waits_for(int64_t began_ns) const {
    return more_may_come() && format::wrapping_sub(now_ns, began_ns) < kPatienceNs;
  }
};

}  // namespace kerntap::read
