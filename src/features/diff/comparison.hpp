// What changed between two traces: the whole, each range, and each kernel in each of its shapes.
// Wherever there is an array of two, side 0 is before the change and side 1 is after it.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "features/diff/ratio_test.hpp"
#include "features/diff/row_origin.hpp"
#include "features/diff/runs/trace_runs.hpp"

namespace kerntap::tool {

/// How one time compares with another.
struct TimeChange {
  std::optional<Ratio> ratio;  ///< Nothing unless both sides have a time.
  Judgement verdict = Judgement::kUnclear;

  [[nodiscard]] bool is_changed() const { return verdict < Judgement::kUnclear; }
  [[nodiscard]] bool is_slower_by(double percent) const {
    return verdict == Judgement::kSlower && ratio && ratio->value > 1 + (percent / 100);
  }
};

/// The change in all the time that a run spends on something.
struct TotalChange : TimeChange {
  std::array<double, 2> time_ns{};  ///< In the average run.
  /// The side that has no time only because its trace had too many rows to keep this one.
  std::optional<size_t> left_out_side;

  /// A side's amount of something, which is unknown if that side was left out.
  [[nodiscard]] std::optional<double> known(size_t side, double amount) const {
    return side != left_out_side ? std::optional(amount) : std::nullopt;
  }

  [[nodiscard]] double gained_ns() const { return time_ns[1] - time_ns[0]; }
};

/// The totals of the whole program, of one path of ranges, or of one operator.
struct ScopeChange {
  std::string name;  ///< Empty for the whole program, and for the launches without an operator.
  TotalChange kernel_time;
  TotalChange transfer_time;
  TotalChange wall_time;
};

/// An operator has no wall time.
struct OperatorChange : ScopeChange {
  RowOrigin origin;
};

/// One shape of a kernel, or all its shapes together. The ratio and the verdict are about one call.
struct DiffRow : TimeChange {
  struct Side {
    size_t runs = 0;                ///< How many runs have a timed call.
    double calls = 0;               ///< In the average run.
    std::optional<double> time_ns;  ///< The time of one call.
    Circumstances circumstances;
    Origins origins;
    RunTimes total;
    std::map<size_t, double> timed_calls;  ///< By run.
  };

  ByKernel call;
  std::optional<Shape> shape;  ///< Nothing for all shapes together.
  std::array<Side, 2> sides;

  // A call's time in each run, measured in three ways.
  Series usual;
  Series trimmed_means;  ///< These leave out the slowest 5% of the calls.
  Series means;
  bool is_by_mean =
      false;               ///< Whether the verdict is about means, as when only some calls changed.
  double disturbance = 1;  ///< The larger one of the two sides. See busy_host.hpp.

  /// What slower calls cost a run. It leaves out extra calls, and is less where calls were saved.
  double slowdown_ns = 0;
  /// In a row for all shapes, the time in a run of the shapes that only that side has.
  std::array<double, 2> unpaired_ns{};
  TotalChange total;
  RowOrigin origin;

  [[nodiscard]] bool is_on_both_sides() const { return !usual[0].empty() && !usual[1].empty(); }

  /// Sets each side's `time_ns` and `runs` from these times.
  void show(const Series& times);

  /// A side's undisturbed total, averaged over the runs that have this row.
  [[nodiscard]] double undisturbed_ns(size_t side) const;
};

struct KernelDiff {
  std::vector<DiffRow>
      shapes;          ///< Once they are judged, the largest change in total time is first.
  DiffRow all_shapes;  ///< It is judged only if `has_summary_row` holds.
  Timing timing = Timing::kDevice;
  bool has_all_shapes = true;
  bool has_other_work = false;  ///< Whether its shapes or their numbers of calls changed.
  /// The time in a run after the change that may hide slower calls, because the calls to compare
  /// them with were left out.
  double uncompared_ns = 0;

  [[nodiscard]] bool has_summary_row() const { return shapes.size() > 1 || !has_all_shapes; }

  /// The row that stands for the whole kernel.
  [[nodiscard]] const DiffRow& summary() const {
    return has_summary_row() ? all_shapes : shapes.front();
  }

  /// Whether each side has geometries that the other lacks, which may be the same work set up anew.
  [[nodiscard]] bool has_stray_geometries() const;
};

/// Why whole runs are compared, although a trace has steps.
enum class NoSteps : uint8_t { kNone, kOnOneSide, kOtherLaunches, kOtherPieces, kOnlyAPart };

/// It points into both traces. If it compares steps, then all that is said to be in a run, here and
/// in the types above, is in the average steady step of a run.
struct Diff {
  std::array<TraceRuns, 2> sides;  ///< Their kernels have moved into `kernels`.
  Overflow overflow;               ///< What either trace had too many of.

  ScopeChange whole;
  TotalChange warm_wall_time;
  std::vector<ScopeChange> ranges;  ///< The largest change comes first, here and in the next two.
  std::vector<OperatorChange> ops;
  std::vector<KernelDiff> kernels;

  // Only the comparison of the main phase's steps has the next three.
  std::shared_ptr<const Diff> whole_runs;
  std::vector<Diff> other_phases;
  TotalChange warm_up;
  size_t phase_number = 0;  ///< Its place among the compared phases. The main one is 0.
  NoSteps no_steps = NoSteps::kNone;

  [[nodiscard]] bool is_by_step() const { return sides[0].has_steps(); }
  /// Whether a run has about as many steps on both sides, in this phase and in all. Both hold for
  /// whole runs.
  [[nodiscard]] bool has_same_step_count() const;
  [[nodiscard]] bool has_same_length() const {
    return has_same_step_count() && std::ranges::all_of(other_phases, &Diff::has_same_step_count);
  }
  /// The comparison of whole runs, which may be this one.
  [[nodiscard]] const Diff& of_whole_runs() const { return whole_runs ? *whole_runs : *this; }

  [[nodiscard]] const DiffScope& scope() const { return sides[0].scope; }
  [[nodiscard]] size_t fewest_runs() const { return std::min(sides[0].runs, sides[1].runs); }
  [[nodiscard]] bool is_partial() const { return sides[0].is_partial || sides[1].is_partial; }

  /// Whether the numbers of calls, and so the totals, say anything about the program.
  [[nodiscard]] bool are_totals_comparable() const {
    return !is_partial() && (!scope().is_window() || is_by_step());
  }

  /// See row_origin.hpp.
  [[nodiscard]] RowOrigin origin_of(const Origins& before, const Origins& after,
                                    double gained_ns) const {
    return row_origin({SideOrigins{before, sides[0].units()}, SideOrigins{after, sides[1].units()}},
                      gained_ns);
  }

  /// The time that all launches took in a run.
  [[nodiscard]] double launch_time_ns(size_t side) const {
    return whole.kernel_time.time_ns.at(side) + whole.transfer_time.time_ns.at(side);
  }
};

// These are the stages of `compare_traces`. In the last two, `explained` is the factor by which a
// busy host may have changed the times.

/// Aligns the kernels of the two sides, and turns them into rows that have times but no verdicts.
void measure_kernels(Diff& diff);

/// Compares the whole program, each range and each operator.
void judge_totals(Diff& diff, double explained);

/// Compares one total. `tests` is as for `test_ratio`.
TotalChange compare_totals(const Diff& diff, const RunTimes& before, const RunTimes& after,
                           Timing timing, size_t tests, double explained);

}  // namespace kerntap::tool
