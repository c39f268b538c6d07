// What shows that launches have finished, where their outcomes are missing.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "format/settings.hpp"
#include "read/process.hpp"

namespace kerntap::read {

/// What a process's progress markers say.
struct Markers {
  std::vector<uint64_t> passed;   ///< The ids of the last launches whose markers were passed.
  std::map<uint64_t, bool> busy;  ///< By stream, whether it has markers still to pass.
  /// The most launches that lie between two markers of a stream, unless they are one graph's
  /// replay. It is 1 with --pinpoint, and 0 if the markers cannot speak for all launches.
  uint32_t spacing = 0;

  // OpenCL's markers are records of the trace, and these say how far they can be relied on.
  bool have_ended = false;  ///< Whether the tap gave them up.
  /// The tap copies a GPU's markers into the trace 20 times a second, and when it learns of a
  /// fault. So they may lag behind a fault that ended the process before the tap learnt of it.
  bool copies_may_be_stale = false;
};

/// Empty if it has none, or they are gone.
Markers read_markers(const Process& process);

/// The ids of launches that a wait or a marker has shown to be finished, with all before them on
/// their streams. Of the statements before a thread's last 65,536, only a few are kept. Those from
/// before `from_ns` may be left out.
std::unordered_set<uint64_t> finished_launches(const Process& process, int64_t from_ns = INT64_MIN);

/// When a file stops growing, each thread goes on until its own chunk is full. So a quiet thread
/// can be recorded to the very end, long after a busy one was cut off.
/// These are the threads whose chunks may have refused a record.
std::set<uint64_t> threads_with_full_chunks(const Process& process);

}  // namespace kerntap::read
