// What changed between two traces: the whole, each range, and each kernel in each of its shapes.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "features/diff/kernel_runs.hpp"
#include "features/diff/ratio_test.hpp"
#include "features/diff/totals.hpp"

namespace kerntap::tool {

/// One shape of a kernel in both traces, or all its shapes together.
struct DiffRow {
  struct Side {
    size_t runs = 0;                ///< Those in which it was timed.
    double calls = 0;               ///< In a run.
    std::optional<double> time_ns;  ///< Of a call.
    Traits traits;
  };

  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  std::optional<Shape> shape;  ///< Nothing for all together.
  std::array<Side, 2> sides;   ///< Before and after.

  // These three are about the time of one call.
  std::optional<Ratio> ratio;
  Judgement verdict = Judgement::kUnclear;
  bool is_by_mean = false;  ///< Whether only some calls changed, so that the times are means.

  /// What slower calls cost a run. It leaves out extra calls, and is less where calls were saved.
  double slowdown_ns = 0;
  TotalChange total;  ///< Of all its calls in a run.

  [[nodiscard]] bool is_slower_by(double percent) const {
    return verdict == Judgement::kSlower && ratio && ratio->value > 1 + (percent / 100);
  }
};

struct KernelDiff {
  std::vector<DiffRow> shapes;        ///< The largest change in total time first.
  std::optional<DiffRow> all_shapes;  ///< Only if there are several.

  /// The row that stands for the whole kernel.
  [[nodiscard]] const DiffRow& summary() const { return all_shapes ? *all_shapes : shapes.front(); }
};

/// It points into both traces.
struct Diff {
  std::array<const read::Trace*, 2> traces{};
  std::array<size_t, 2> runs{};           ///< Those that are compared.
  std::array<bool, 2> is_partial{};       ///< See TraceRuns.
  std::array<double, 2> counted_calls{};  ///< The calls of BLAS level 1 in a run.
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

Diff compare_traces(read::Trace& before, read::Trace& after);

}  // namespace kerntap::tool
