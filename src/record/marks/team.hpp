// The threads of a parallel region work inside the marks of the thread that began it, their leader.
//
// A worker that records something in the region first writes a mark that names the leader and the
// leader's innermost mark. The reader then finds there what encloses the worker's launches. Regions
// in which the workers record nothing add nothing to the file.
#pragma once

#include <atomic>
#include <cstdint>

#include "record/recorder.h"

namespace kerntap::record {
class ThreadMarks;
}  // namespace kerntap::record

/// Its leader owns it, and uses it again for later regions. It is never freed.
struct kerntap_team {       // NOLINT(readability-identifier-naming): recorder.h declares it for C.
  uint64_t leader_tid = 0;  ///< 0 if the leader has recorded nothing, and so encloses nothing.
  uint64_t mark_id = 0;     ///< The leader's innermost mark in the file, or 0.
  int64_t begin_ns = 0;
  uint32_t context = 0;  ///< Where the leader began the region.
  /// Whether a worker may have counted calls, whose flops the leader's marks may own.
  std::atomic<bool> has_active_workers = false;
  std::atomic<uint64_t> flops_of_ended_workers = 0;
};

namespace kerntap::record {
using Team = kerntap_team;
}  // namespace kerntap::record
