// Decides whether `diff --fail-over` fails.
#include <algorithm>

#include "features/diff/diff.hpp"

namespace kerntap::tool {
namespace {

/// A part of the program fails the gate only if it costs this share of the time of all launches.
constexpr double kNoticeableShare = 0.01;
/// A wall time that fell to this share is taken to have fallen, even if its interval is wide.
constexpr double kLargeDrop = 0.75;

double noticeable_ns(const Diff& diff) {
  return kNoticeableShare * diff.launch_time_ns(0);
}

/// More time in launches is a gain if it replaced the host's own work, or went to more threads.
bool ends_sooner(const Diff& diff) {
  const TotalChange& wall = diff.whole.wall_time;
  const TotalChange& launching = diff.warm_wall_time;
  // Wall times are noisy, so a large drop over several runs counts even if it is unclear.
  const auto has_dropped = [](const TotalChange& time) {
    return time.ratio && time.ratio->value < kLargeDrop;
  };
  return wall.verdict == Judgement::kFaster ||
         (launching.verdict == Judgement::kFaster && wall.gained_ns() < 0) ||
         (diff.fewest_runs() > 1 && has_dropped(wall) && has_dropped(launching));
}

/// More calls of one thing often replace those of another, and then nothing is lost.
bool burdens_whole(const Diff& diff, const TotalChange& part) {
  const double net_ns = diff.whole.kernel_time.gained_ns() + diff.whole.transfer_time.gained_ns();
  return !ends_sooner(diff) && part.gained_ns() >= noticeable_ns(diff) &&
         net_ns >= std::max(noticeable_ns(diff), part.gained_ns() / 2);
}

bool fails_gate(const Diff& diff, const TotalChange& total, double percent) {
  if (&total == &diff.whole.transfer_time) {
    const bool is_new_and_large = total.verdict == Judgement::kAdded &&
                                  total.gained_ns() > diff.launch_time_ns(0) * percent / 100;
    return (total.is_slower_by(percent) || is_new_and_large) && burdens_whole(diff, total);
  }
  return total.is_slower_by(percent) && (&total != &diff.whole.kernel_time || !ends_sooner(diff));
}

/// The row that shows the kernel's regression, or null.
const DiffRow* failing_row(const Diff& diff, const KernelDiff& kernel, double percent) {
  const auto has_slower_calls = [&](const DiffRow& row) {
    return row.is_slower_by(percent) && row.slowdown_ns >= noticeable_ns(diff);
  };
  const DiffRow& all = kernel.summary();
  if (has_slower_calls(all) || (kernel.has_other_work && all.total.is_slower_by(percent) &&
                                burdens_whole(diff, all.total))) {
    return &all;
  }
  const auto shape = std::ranges::find_if(kernel.shapes, has_slower_calls);
  return shape != kernel.shapes.end() ? &*shape : nullptr;
}

}  // namespace

std::vector<NamedTotal> totals_of(const Diff& diff) {
  constexpr std::array kByWallClock = {"wall time", "wall time in the selected ranges",
                                       "wall time in the selected launches"};
  return {{"kernel time", &diff.whole.kernel_time},
          {"transfer time", &diff.whole.transfer_time},
          {kByWallClock.at(static_cast<size_t>(diff.scope().wall_clock())), &diff.whole.wall_time},
          {"wall time while launching", &diff.warm_wall_time}};
}

GateResult apply_gate(const Diff& diff, double percent) {
  const auto could_hide_regression = [&diff](double time_ns) {
    return time_ns > 0 && time_ns >= noticeable_ns(diff);
  };
  GateResult found{.totals = totals_of(diff)};
  std::erase_if(found.totals,
                [&](const NamedTotal& total) { return !fails_gate(diff, *total.change, percent); });
  for (const KernelDiff& kernel : diff.kernels) {
    if (const DiffRow* row = failing_row(diff, kernel, percent)) {
      found.kernels.push_back(row);
    }
    if (could_hide_regression(kernel.uncompared_ns)) {
      found.uncompared.push_back(&kernel.summary());
    }
  }
  found.is_undecided =
      !found.uncompared.empty() || ((diff.overflow.kernels || diff.overflow.shapes) &&
                                    could_hide_regression(diff.sides[1].small_row_ns()));
  return found;
}

}  // namespace kerntap::tool
