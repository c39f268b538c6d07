// Compares how much time a run spends on something in all: on one kernel, in a range, or on the
// whole program.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "features/diff/ratio_test.hpp"
#include "features/diff/trace_runs.hpp"

namespace kerntap::tool {

struct TotalChange {
  std::array<double, 2> time_ns{};  ///< In the average run, before and after.
  std::optional<Ratio> ratio;       ///< Nothing unless both sides took some time.
  Judgement verdict = Judgement::kSame;
  /// The side that has no time only because its trace had too many rows to keep this one.
  std::optional<size_t> left_out_side;

  /// A side's amount of something, which is unknown if that side was left out.
  [[nodiscard]] std::optional<double> known(size_t side, double amount) const {
    return side != left_out_side ? std::optional(amount) : std::nullopt;
  }

  [[nodiscard]] double gained_ns() const { return time_ns[1] - time_ns[0]; }
  [[nodiscard]] bool is_slower_by(double percent) const {
    return verdict == Judgement::kSlower && ratio && ratio->value > 1 + (percent / 100);
  }
};

/// The whole program, or one path of ranges.
struct ScopeChange {
  std::string range;  ///< Empty for the whole program.
  TotalChange kernel_time;
  TotalChange transfer_time;
  TotalChange wall_time;

  /// The largest of its three changes, whichever way it goes.
  [[nodiscard]] double weight_ns() const;
};

/// It must not outlive the two sides.
class TotalJudge {
 public:
  /// A busy host may have changed the time of all kernels together by the factor `explained`.
  TotalJudge(const std::array<TraceRuns, 2>& sides, double explained)
      : sides_(sides), explained_(explained) {}

  /// The judge of one kernel's totals, which has a factor of its own.
  [[nodiscard]] TotalJudge explaining(double explained) const { return {sides_, explained}; }

  /// `tests` is as for `test_ratio`.
  [[nodiscard]] TotalChange compare(const RunTimes& before, const RunTimes& after, Timing timing,
                                    size_t tests) const;

  [[nodiscard]] ScopeChange whole() const;
  [[nodiscard]] TotalChange warm_wall_time() const;

  /// The largest change comes first.
  [[nodiscard]] std::vector<ScopeChange> ranges() const;

 private:
  [[nodiscard]] TotalChange wall_time_to_exit() const;
  [[nodiscard]] ScopeChange compare(const ScopeRuns& before, const ScopeRuns& after,
                                    size_t tests) const;

  const std::array<TraceRuns, 2>& sides_;
  double explained_;
};

}  // namespace kerntap::tool
