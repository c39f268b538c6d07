// Takes the steady steps of one side of a comparison from a scan, phase by phase.
//
// Each process has phases of its own. Those that are the same loop, in the processes of one job or
// in repeated runs, make one phase of the trace. It gets a RunCollector, whose times are divided by
// the number of steps at the end.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "features/diff/runs/run_collector.hpp"
#include "query/steps/steps.hpp"

namespace kerntap::tool {

/// A trace, both as whole runs and as steps.
struct TraceSide {
  TraceRuns whole_runs;
  std::vector<TraceRuns> phases;  ///< The one with the most time comes first.
  /// From the first steady step on, the share of the launches' time that is in those phases' steps,
  /// and that in the main phase's.
  double share_in_steps = 0;
  double share_in_main_phase = 0;
};

class PhaseCollector {
 public:
  /// Any further phases count only towards the whole runs.
  static constexpr size_t kMostPhases = 4;

  /// `steps` must outlive it.
  PhaseCollector(const read::Trace& trace, const DiffScope& scope, const Steps& steps);

  [[nodiscard]] PhaseCollector fork(const read::Part& part) const;
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);
  void end_part();
  void merge(PhaseCollector&& later);

  [[nodiscard]] TraceSide finish(TraceRuns whole_runs) &&;

 private:
  /// The place of each of a process's phases among the trace's. It is past the end for one that is
  /// not compared.
  using Places = std::vector<size_t>;

  PhaseCollector() = default;

  std::vector<RunCollector> collectors_;
  /// The time of the launches in each phase's steady steps, and of the later ones in no step.
  std::array<double, kMostPhases> inside_ns_{};
  double outside_ns_ = 0;

  // Only the original has these.
  const read::Trace* trace_ = nullptr;
  const Steps* steps_ = nullptr;
  size_t runs_ = 0;
  std::vector<PhaseSteps> phases_;
  std::map<const read::Process*, Places> places_;

  // Only a fork has these. The pointers are null if its process has no steps.
  bool is_in_compared_run_ = false;
  const ProcessSteps* own_steps_ = nullptr;
  const Places* own_places_ = nullptr;
  int64_t steady_from_ns_ = 0;
};

}  // namespace kerntap::tool
