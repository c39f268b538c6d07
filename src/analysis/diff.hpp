#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/kernel_runs.hpp"
#include "analysis/ratio_test.hpp"

namespace kerntap::analysis {

/// One shape of a kernel in both traces, or all the shapes that both have.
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
  std::optional<Ratio> ratio;
  Judgement verdict = Judgement::kUnclear;
  bool is_by_mean = false;  ///< Whether only some calls changed, so that the times are means.

  /// The time that a run spends in it, on the side where that is more.
  [[nodiscard]] double weight_ns() const;
  [[nodiscard]] bool is_slower_by(double percent) const {
    return verdict == Judgement::kSlower && ratio && ratio->value > 1 + (percent / 100);
  }
};

/// It points into both traces.
struct Diff {
  std::array<const read::Trace*, 2> traces{};
  std::vector<DiffRow> kernels;  ///< By verdict, and then the most time first; as are the totals.
  std::vector<DiffRow> totals;   ///< Of each kernel whose shapes are several, or do not match.
};

Diff compare_traces(read::Trace& before, read::Trace& after);

}  // namespace kerntap::analysis
