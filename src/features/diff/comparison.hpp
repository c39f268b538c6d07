// What changed between two traces: the whole, each range, and each kernel in each of its shapes.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "features/diff/ratio_test.hpp"
#include "features/diff/run_collector.hpp"
#include "features/diff/totals.hpp"

namespace kerntap::tool {

/// One shape of a kernel in both traces, or all its shapes together.
struct DiffRow {
  struct Side {
    size_t runs = 0;                ///< Those in which it was timed.
    double calls = 0;               ///< In a run.
    std::optional<double> time_ns;  ///< Of a call.
    Circumstances circumstances;
  };

  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  std::optional<Shape> shape;  ///< Nothing for all together.
  std::array<Side, 2> sides;   ///< Before and after.

  // These three are about the time of one call.
  std::optional<Ratio> ratio;
  Judgement verdict = Judgement::kUnclear;
  bool is_by_mean = false;  ///< Whether the times are means, as when only some calls changed.

  /// What slower calls cost a run. It leaves out extra calls, and is less where calls were saved.
  double slowdown_ns = 0;
  TotalChange total;  ///< Of all its calls in a run.

  [[nodiscard]] bool is_slower_by(double percent) const {
    return verdict == Judgement::kSlower && ratio && ratio->value > 1 + (percent / 100);
  }
};

struct KernelDiff {
  std::vector<DiffRow> shapes;        ///< The largest change in total time first.
  std::optional<DiffRow> all_shapes;  ///< Only if there are several, or some were left out.
  bool has_other_work = false;        ///< Whether its shapes or their numbers of calls changed.
  /// The time in a run after the change that may hide slower calls, because what they would be
  /// compared with was left out.
  double uncompared_ns = 0;

  /// The row that stands for the whole kernel.
  [[nodiscard]] const DiffRow& summary() const { return all_shapes ? *all_shapes : shapes.front(); }
};

/// It points into both traces.
struct Diff {
  std::array<const read::Trace*, 2> traces{};
  std::array<size_t, 2> runs{};  ///< Those that are compared.
  // See TraceRuns for these.
  std::array<uint64_t, 2> launches{};
  std::array<bool, 2> is_partial{};
  std::array<std::optional<double>, 2> counted_calls{};
  WallClock wall_clock = WallClock::kProgram;
  bool is_window = false;
  bool is_filtered = false;
  Overflow overflow;  ///< Of either trace.
  /// The most time in a run after the change that a kernel or shape can have if it was left out.
  double small_row_ns = 0;

  ScopeChange whole;
  TotalChange warm_wall_time;
  std::vector<ScopeChange> ranges;  ///< The largest change first, as for the kernels.
  std::vector<KernelDiff> kernels;

  [[nodiscard]] size_t fewest_runs() const { return std::min(runs[0], runs[1]); }

  /// The time that all launches took in a run before the change.
  [[nodiscard]] double launch_time_ns() const {
    return whole.kernel_time.time_ns[0] + whole.transfer_time.time_ns[0];
  }
};

/// The scopes may differ only in their names, which each trace spells out in its own way.
Diff compare_traces(read::Trace& before, read::Trace& after,
                    const std::array<DiffScope, 2>& scopes = {});

}  // namespace kerntap::tool
