// Builds the steps of a process from stretches of issues, in bounded memory. At the end it tells
// the warm-up from the steady state.
#pragma once

#include <optional>
#include <vector>

#include "query/steps/host_waits.hpp"
#include "query/steps/issue.hpp"
#include "query/steps/steps.hpp"

namespace kerntap::tool {

/// All of a process's issues pass through it once, in order.
class StepList {
 public:
  explicit StepList(size_t most_entries) : most_entries_(most_entries) {}

  uint16_t add_phase(Phase phase);
  [[nodiscard]] bool has_phases() const { return !phases_.empty(); }
  void add_step(uint16_t phase, Issues issues);
  /// Takes issues that are in no step. A few of them between two steps, such as those that log a
  /// value now and then, become a part of the earlier step.
  void add_others(Issues issues);

  /// Nothing if the steps are too small a part of the program.
  std::optional<ProcessSteps> finish(const read::Process& process, HostWaits& waits);

 private:
  struct Sums {
    size_t issues = 0;
    uint64_t launches = 0;
    int64_t end_ns = INT64_MIN;
    bool is_warm_up = false;
    bool is_untimed = false;

    void add(Issues more);
  };

  void count(Issues issues);
  void file_last();
  void halve();

  size_t most_entries_;
  uint32_t stride_ = 1;  ///< How many steps an entry may stand for.
  std::vector<Phase> phases_;
  /// For each phase, the latest time from the end of a step to the first launch of the next.
  std::vector<int64_t> leads_ns_;
  std::vector<Step> steps_;
  std::optional<Step> last_;  ///< The latest step, which may still grow.
  size_t last_issues_ = 0;
  Sums others_;  ///< Those since the latest step.
  // These are of all issues, apart from an autotuner's.
  std::optional<int64_t> first_ns_;
  uint64_t launches_ = 0;
  double launches_ns_ = 0;
};

}  // namespace kerntap::tool
