// How long each run took by the clock. WallClock says what is measured under a filter.
//
// The time while launching leaves out the pauses that came only once. Whether a pause did depends
// on all of its process's earlier launches. So only a process's first part looks for pauses by
// itself, and each later part notes its launches' times for the merge to go through.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "features/diff/trace_runs.hpp"
#include "query/busy_time.hpp"
#include "read/launch.hpp"
#include "read/part.hpp"

namespace kerntap::tool {

/// The stretch of time in which one process launched, and the pauses in it.
class ProcessTime {
 public:
  struct TimedLaunch {
    read::Interval time;
    /// The kernel and the size of a group, since some drivers compile it again for each size.
    std::pair<const read::Kernel*, uint64_t> code;
  };

  /// Takes the launches in order of issue.
  void add(const TimedLaunch& launch);

  [[nodiscard]] const std::optional<read::Interval>& launching() const { return launching_; }

  /// Adds up the pauses that came only once, in which programs load libraries and compile.
  [[nodiscard]] double warm_up_ns() const;

 private:
  /// The longest pauses before the launches of one kernel, apart from its first launch.
  struct Pauses {
    double longest_ns = 0;
    double second_ns = 0;
  };

  std::optional<read::Interval> launching_;
  double before_first_launches_ns_ = 0;
  /// The longest pause before a transfer since the last kernel. It is charged to the next kernel,
  /// because libraries clear a workspace between compiling a kernel and launching it.
  double before_transfer_ns_ = 0;
  std::map<std::pair<const read::Kernel*, uint64_t>, Pauses> pauses_;
};

/// What one part of a process adds to the wall time.
class PartTime {
 public:
  PartTime(const read::Part& part, WallClock clock)
      : process_(part.process), begins_process_(part.is_first), clock_(clock) {}

  [[nodiscard]] WallClock clock() const { return clock_; }

  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);

 private:
  friend class WallTimes;

  const read::Process* process_;
  bool begins_process_;
  WallClock clock_;
  ProcessTime time_;                                ///< If it begins its process.
  std::vector<ProcessTime::TimedLaunch> launches_;  ///< If it does not.
  int64_t last_range_end_ns_ = INT64_MIN;
  BusyTime active_;  ///< With any clock but the program's, this is all that it has.
};

/// The wall time of one run, whose processes may overlap or follow each other.
class RunWallTime {
 public:
  /// To the end of the last launch or range. Without `start_ns`, it counts from the start of the
  /// first process that launched.
  [[nodiscard]] std::optional<int64_t> since(std::optional<int64_t> start_ns) const;

  /// The time from first launch to last, without the pauses that came only once.
  std::optional<int64_t> warm_ns();

  /// With the program's clock, how long any process was between its first launch and its last.
  /// With another, how long any selected launch or range lasted.
  std::optional<int64_t> active_ns();

 private:
  friend class WallTimes;

  int64_t first_started_ns_ = INT64_MAX;
  std::optional<int64_t> end_ns_;
  BusyTime active_;
  double launching_ns_ = 0;  ///< Summed over the processes, as is the next.
  double warm_up_ns_ = 0;
};

class WallTimes {
 public:
  /// Takes the parts process by process, and in order of time within each.
  void add(size_t run, PartTime&& part);

  /// No more parts may be added afterwards.
  RunWallTime& of_run(size_t run);

 private:
  void end_process();

  std::map<size_t, RunWallTime> by_run_;
  // The process whose parts are coming in.
  size_t run_ = 0;
  const read::Process* process_ = nullptr;
  ProcessTime time_;
  int64_t last_range_end_ns_ = INT64_MIN;
};

}  // namespace kerntap::tool
