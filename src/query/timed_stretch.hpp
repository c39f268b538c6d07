// Finds the stretch of a running job in light mode in which `kerntap time` has had it time its
// launches.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "read/support/interval.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// What some processes have issued since a request for times.
struct TimedStretch {
  uint64_t launches = 0;
  /// From this time on, all of their launches are timed. Nothing if the newest ones are not.
  std::optional<int64_t> from_ns;
  /// When the first launch was issued whose time has not come in yet.
  int64_t settled_ns = INT64_MAX;
  int64_t last_issue_ns = INT64_MIN;
};

TimedStretch find_timed_stretch(std::span<read::Process* const> processes, int64_t asked_ns);

/// Some whole steps of one loop.
struct StepSpan {
  uint64_t count = 0;
  read::Interval issue_times{};
  int64_t each_ns = 0;  ///< The mean of all that loop's steps.
};

/// The time in which each busy process made its first `count` whole steps from `from_ns` on, or as
/// many as all of them have. A process is busy if it has launched over a tenth as much as any other
/// since then. It returns nothing if the processes have no loop.
std::optional<StepSpan> first_steps(read::Trace& trace, std::span<read::Process* const> processes,
                                    int64_t from_ns, uint64_t count);

}  // namespace kerntap::tool
