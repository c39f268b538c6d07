// All that a report says about one phase of a program, over all the processes that have it.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "features/steps/idle_tally.hpp"
#include "features/steps/replay.hpp"

namespace kerntap::tool {

/// One part of the mean steady step. Where parts overlap, the time goes to the earliest of them.
struct StepPart {
  double each_ns = 0;
  Origins origins;  ///< Their times are of all sampled steps, and count overlaps twice.
};

/// How the mean steady step divides, on the busiest device of each process. The four add up.
struct Breakdown {
  uint64_t sampled_steps = 0;
  double each_ns = 0;                    ///< The mean of those steps.
  const read::Device* device = nullptr;  ///< It is null for the CPU.
  StepPart kernels;
  StepPart collectives;
  StepPart transfers;
  double idle_ns = 0;
  std::vector<IdleRow> idle;  ///< Their times and counts are of all sampled steps.
};

struct PhaseSummary {
  std::string range;
  const read::Kernel* kernel = nullptr;
  /// Each process that has the phase, and the phase's number there.
  std::vector<std::pair<const ProcessSteps*, uint16_t>> members;
  uint64_t count = 0;
  uint64_t steady_count = 0;
  /// The steady steps of one run, which are fewer than the above if processes ran side by side.
  double steps_in_series = 0;
  double launches_each = 0;
  double mean_ns = 0;
  double median_ns = 0;
  double p10_ns = 0;
  double p90_ns = 0;
  double min_ns = 0;
  double max_ns = 0;
  /// The medians of the first and the last third of the steady steps, if they clearly differ.
  std::optional<std::pair<double, double>> drift_ns;
  std::optional<Breakdown> breakdown;
  std::vector<Replay> replays;

  /// Whether a steady step that takes this long counts as a slow one.
  [[nodiscard]] bool is_slow(double step_ns) const {
    return step_ns >= 1.5 * std::max(median_ns, 1.0);
  }
  /// How much a change would shorten each step.
  [[nodiscard]] double saving_ns(const Change& change) const;
};

struct StepSummary {
  std::shared_ptr<const Steps> steps;
  std::vector<PhaseSummary> phases;  ///< The one with the most time comes first.
  int64_t warm_up_ns = 0;            ///< That of the slowest process, summed over the runs.
  bool lacks_start = false;  ///< If the trace lacks the start of the run, it has no true warm-up.
  std::shared_ptr<const std::vector<StepStretch>> stretches;  ///< What the replays refer to.

  /// The place among `phases` of a process's phase.
  [[nodiscard]] size_t place_of(const ProcessSteps& own, uint16_t phase) const;
};

/// `steps` has at least one process.
StepSummary summarize_steps(const read::Trace& trace, std::shared_ptr<const Steps> steps,
                            std::vector<StepStretch> stretches);

}  // namespace kerntap::tool
