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

#include "features/diff/runs/trace_runs.hpp"
#include "query/sums/busy_time.hpp"
#include "read/launch.hpp"
#include "read/parts/part.hpp"

namespace kerntap::tool {

/// The stretch of time in which one process launched, and the pauses in it.
class ProcessTime {
 public:
  struct TimedLaunch {
    read::Interval time;
    /// The kernel and its group size, because some drivers compile it again for each size.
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

/// One of these takes the launches and ranges of a part, and another merges the parts and finishes.
class WallTimer {
 public:
  explicit WallTimer(WallClock clock) : clock_(clock) {}

  [[nodiscard]] WallClock clock() const { return clock_; }

  void begin_part(const read::Part& part, size_t run);
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);

  /// Takes the parts process by process, and in order of time within each.
  void merge(WallTimer&& part);

  /// Sets the wall time of the whole, the time while launching and the tail.
  void finish(TraceRuns& all);

 private:
  /// The processes of one run, which may overlap or follow each other.
  struct Run {
    int64_t first_started_ns = INT64_MAX;  ///< When the first process that launched was started.
    std::optional<int64_t> end_ns;         ///< When the last launch or range ended.
    /// With the program's clock, it has each process from its first launch to its last. With
    /// another clock, it has the selected launches and ranges, and nothing else is measured.
    BusyTime active;
    double launching_ns = 0;  ///< This and the next are sums over the processes.
    double warm_up_ns = 0;
  };

  void end_process();

  WallClock clock_;
  std::map<size_t, Run> runs_;

  // These describe a part, or the process whose parts are being merged.
  size_t run_ = 0;
  const read::Process* process_ = nullptr;
  ProcessTime time_;
  int64_t last_range_end_ns_ = INT64_MIN;

  // Only a part uses these.
  bool begins_process_ = false;
  std::vector<ProcessTime::TimedLaunch> launches_;  ///< Kept if it does not begin its process.
  BusyTime active_;
};

}  // namespace kerntap::tool
