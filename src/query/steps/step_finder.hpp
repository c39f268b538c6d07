// The collector that finds a trace's steps. It needs no marks.
//
//   issue_maker     turns launches into issues, and ranges into passages
//   marked_steps    takes the steps from the user's ranges, where those repeat
//   loop            otherwise finds a loop among the issues
//   step_choice     decides which of several nested loops is the step
//   process_finder  moves a window along a process, and applies the three above to it
//   step_list       keeps the result, and sets the warm-up aside
//   host_waits      corrects the times of steps whose launches have none
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "query/steps/process_finder.hpp"
#include "read/parts/part.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

class StepFinder {
 public:
  explicit StepFinder(const read::Trace& trace);

  [[nodiscard]] StepFinder fork(const read::Part& part) const;
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);
  void add(const read::HostCall& call) { waits_.add(call); }
  void end_part();
  void merge(StepFinder&& part);

  Steps finish() {
    spare_->lists.clear();
    return std::move(steps_);
  }

 private:
  /// The emptied lists of merged parts, for later parts to fill. Faulting in new memory for each
  /// part would make a report take about a tenth longer.
  struct SpareLists {
    std::mutex mutex;
    std::vector<std::vector<Issue>> lists;
  };

  explicit StepFinder(size_t most_entries) : most_entries_(most_entries) {}
  void end_process();

  size_t most_entries_;  ///< For each process.
  std::unique_ptr<SpareLists> spare_ = std::make_unique<SpareLists>();
  Steps steps_;
  /// The fork of a process's first part begins the search, and the merging goes on with it.
  std::unique_ptr<ProcessStepFinder> search_;

  // Only a fork has these.
  read::Part part_;
  IssueMaker maker_;
  std::vector<Issue> issues_;
  std::vector<Passage> passages_;
  HostWaits waits_;
};

}  // namespace kerntap::tool
