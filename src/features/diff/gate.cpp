#include "features/diff/gate.hpp"

#include <algorithm>

namespace kerntap::tool {
namespace {

/// A part of the program fails the gate only if it costs this share of the time of all launches.
constexpr double kNoticeableShare = 0.01;
/// A wall time that fell to this share is taken to have fallen, even if its interval is wide.
constexpr double kLargeDrop = 0.75;

class Gate {
 public:
  Gate(const Diff& diff, double percent)
      : diff_(diff), percent_(percent), noticeable_ns_(kNoticeableShare * diff.launch_time_ns()) {}

  [[nodiscard]] bool fails(const TotalChange& total) const {
    if (&total == &diff_.whole.kernel_time) {
      return total.is_slower_by(percent_) && !ends_sooner();
    }
    if (&total != &diff_.whole.transfer_time) {
      return total.is_slower_by(percent_);
    }
    const bool is_new_and_large = total.verdict == Judgement::kAdded &&
                                  total.gained_ns() > diff_.launch_time_ns() * percent_ / 100;
    return (total.is_slower_by(percent_) || is_new_and_large) && burdens_whole(total);
  }

  /// The row that shows its regression, or null.
  [[nodiscard]] const DiffRow* failing_row(const KernelDiff& kernel) const {
    const auto has_slower_calls = [this](const DiffRow& row) {
      return row.is_slower_by(percent_) && row.slowdown_ns >= noticeable_ns_;
    };
    const DiffRow& all = kernel.summary();
    if (has_slower_calls(all) ||
        (kernel.has_other_work && all.total.is_slower_by(percent_) && burdens_whole(all.total))) {
      return &all;
    }
    const auto shape = std::ranges::find_if(kernel.shapes, has_slower_calls);
    return shape != kernel.shapes.end() ? &*shape : nullptr;
  }

  [[nodiscard]] bool is_noticeable(double time_ns) const {
    return time_ns > 0 && time_ns >= noticeable_ns_;
  }

 private:
  /// More time in launches is a gain if it replaced the host's own work, or went to more threads.
  [[nodiscard]] bool ends_sooner() const {
    const TotalChange& wall = diff_.whole.wall_time;
    const TotalChange& launching = diff_.warm_wall_time;
    // Wall times are noisy, so a large drop in the mean of several runs counts even if it is
    // unclear.
    const bool is_repeated = diff_.fewest_runs() > 1;
    const auto has_dropped = [](const TotalChange& time) {
      return time.ratio && time.ratio->value < kLargeDrop;
    };
    return wall.verdict == Judgement::kFaster ||
           (launching.verdict == Judgement::kFaster && wall.gained_ns() < 0) ||
           (is_repeated && has_dropped(wall) && has_dropped(launching));
  }

  /// More calls of one thing often replace those of another, and then nothing is lost.
  [[nodiscard]] bool burdens_whole(const TotalChange& part) const {
    const double net_ns =
        diff_.whole.kernel_time.gained_ns() + diff_.whole.transfer_time.gained_ns();
    return !ends_sooner() && part.gained_ns() >= noticeable_ns_ &&
           net_ns >= std::max(noticeable_ns_, part.gained_ns() / 2);
  }

  const Diff& diff_;
  double percent_;
  double noticeable_ns_;
};

}  // namespace

std::array<NamedTotal, 4> totals_of(const Diff& diff) {
  constexpr auto kWallNames = std::to_array<std::string_view>(
      {"wall time", "wall time in the selected ranges", "wall time in the selected launches"});
  return {{{"kernel time", &diff.whole.kernel_time},
           {"transfer time", &diff.whole.transfer_time},
           {kWallNames.at(static_cast<size_t>(diff.wall_clock)), &diff.whole.wall_time},
           {"wall time while launching", &diff.warm_wall_time}}};
}

GateResult apply_gate(const Diff& diff, double percent) {
  const Gate gate(diff, percent);
  GateResult found;
  for (const NamedTotal& total : totals_of(diff)) {
    if (gate.fails(*total.change)) {
      found.totals.push_back(total);
    }
  }
  for (const KernelDiff& kernel : diff.kernels) {
    if (const DiffRow* row = gate.failing_row(kernel)) {
      found.kernels.push_back(row);
    }
    if (gate.is_noticeable(kernel.uncompared_ns)) {
      found.uncompared.push_back(&kernel.summary());
    }
  }
  found.is_undecided = !found.uncompared.empty() || gate.is_noticeable(diff.small_row_ns);
  return found;
}

}  // namespace kerntap::tool
