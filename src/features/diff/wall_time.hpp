// How long a run took by the clock, up to the end of its last launch or range.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "query/busy_time.hpp"
#include "read/launch.hpp"
#include "read/process.hpp"

namespace kerntap::tool {

/// The stretch of time in which one process launched.
class ProcessTime {
 public:
  explicit ProcessTime(const read::Process& process);

  /// Takes the launches in order of issue.
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);

 private:
  friend class WallTime;

  /// The longest pauses before the launches of one kernel, apart from its first launch.
  struct Pauses {
    double longest_ns = 0;
    double second_ns = 0;
  };

  /// Adds up the pauses that came only once, in which programs load libraries and compile.
  [[nodiscard]] double warm_up_ns() const;

  int64_t started_ns_;
  std::optional<read::Interval> launches_;
  int64_t last_range_end_ns_ = INT64_MIN;
  double before_first_launches_ns_ = 0;
  /// The longest pause before a transfer since the last kernel. It is charged to the next kernel,
  /// because libraries clear a workspace between compiling a kernel and launching it.
  double before_transfer_ns_ = 0;
  /// By the kernel and the size of a group, since some drivers compile it again for each size.
  std::map<std::pair<const read::Kernel*, uint64_t>, Pauses> pauses_;
};

/// The wall time of one run, whose processes may overlap or follow each other.
class WallTime {
 public:
  void add(const ProcessTime& process);

  /// Without `start_ns`, it counts from the start of the first process that launched.
  [[nodiscard]] std::optional<int64_t> since(std::optional<int64_t> start_ns) const;

  /// The time from first launch to last, without the pauses that came only once.
  std::optional<int64_t> warm_ns();

 private:
  int64_t first_started_ns_ = INT64_MAX;
  std::optional<int64_t> end_ns_;
  BusyTime any_launching_;
  double launching_ns_ = 0;  ///< Summed over the processes, as is the next.
  double warm_up_ns_ = 0;
};

}  // namespace kerntap::tool
