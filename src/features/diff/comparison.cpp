#include "features/diff/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "features/diff/busy_host.hpp"
#include "features/diff/row_times.hpp"

namespace kerntap::tool {
namespace {

// A change to only some of the calls shows in their mean. The mean is far noisier than the usual
// time, so it must move by this factor to count.
constexpr double kHostMeanChange = 1.5;
constexpr double kDeviceMeanChange = 1.1;
constexpr size_t kMaxPeers = 16;

/// The factor by which a busy host may have changed the time of all kernels together.
double explained_in_all(const std::vector<KernelTimes>& kernels) {
  double after_ns = 0;
  double rest_ns = 0;
  for (const KernelTimes& kernel : kernels) {
    after_ns += kernel.total.undisturbed_ns(1);
    rest_ns += kernel.total.undisturbed_ns(1) / kernel.total.explained();
  }
  return rest_ns > 0 ? after_ns / rest_ns : 1;
}

/// The time of a run in the calls that can be compared, on the side where that is more.
double compared_ns(const KernelTimes* kernel) {
  const auto& [before, after] = kernel->total.row.sides;
  return std::max(before.calls * before.time_ns.value_or(0),
                  after.calls * after.time_ns.value_or(0));
}

/// Takes the kernels that can be compared, the most time first.
std::vector<const Series*> peers_of(const KernelTimes& own,
                                    const std::vector<const KernelTimes*>& ranked) {
  std::vector<const Series*> peers;
  for (size_t index = 0; index < ranked.size() && peers.size() < kMaxPeers; ++index) {
    if (ranked[index] != &own) {
      peers.push_back(&ranked[index]->total.series);
    }
  }
  return peers;
}

void judge_one_call(RowTimes& measured, const std::vector<const Series*>& peers, Timing timing,
                    size_t tests) {
  DiffRow& row = measured.row;
  const auto test = [&](const Series& series, std::span<const Series* const> others) {
    const Ratio ratio = test_ratio(series, others, timing, tests);
    return allow_for(ratio, explained_part(ratio.value, measured.disturbance));
  };
  row.verdict = row.ratio.emplace(test(measured.series, peers)).verdict();
  if (row.verdict == Judgement::kSlower || measured.means[0].empty()) {
    return;
  }
  const double least = timing == Timing::kHost ? kHostMeanChange : kDeviceMeanChange;
  const auto judge_by = [&](const Series& means, bool may_be_sure) {
    const Ratio mean = test(means, {});
    if (may_be_sure &&
        (mean.low > least || (row.verdict != Judgement::kFaster && mean.high < 1 / least))) {
      row.verdict = row.ratio.emplace(mean).verdict();
      row.is_by_mean = true;
      measured.show(means);
    } else if (mean.value > least) {
      row.verdict = Judgement::kUnclear;
    }
  };
  judge_by(measured.trimmed_means, true);
  if (!row.is_by_mean) {
    // A few slow calls in a single run may be an accident, so they count only if runs repeat them.
    judge_by(measured.means, std::min(measured.means[0].size(), measured.means[1].size()) > 1);
  }
}

class KernelJudge {
 public:
  KernelJudge(const TotalJudge& totals, const Diff& diff, const std::vector<KernelTimes>& kernels)
      : totals_(totals),
        are_counts_known_(!diff.is_partial[0] && !diff.is_partial[1] && !diff.is_window) {
    for (const KernelTimes& kernel : kernels) {
      if (kernel.total.is_on_both_sides()) {
        ranked_[kernel.timing].push_back(&kernel);
        ++tests_;
      }
    }
    for (auto& [timing, ranked] : ranked_) {
      std::ranges::stable_sort(ranked, std::greater(), compared_ns);
    }
  }

  KernelDiff judge(KernelTimes& kernel) {
    KernelDiff result{.has_other_work = kernel.has_other_work,
                      .uncompared_ns = kernel.uncompared_ns};
    const std::vector<const Series*> peers = peers_of(kernel, ranked_[kernel.timing]);
    // Each kernel has an equal part of the false alarms: half for its total, and half for its
    // shapes.
    const bool is_split =
        kernel.compared > 1 || kernel.has_stray_geometries() || !kernel.has_all_shapes;
    const size_t parts = std::max<size_t>(is_split ? 2 * tests_ : tests_, 1);
    for (RowTimes& shape : kernel.shapes) {
      result.shapes.push_back(
          judged(shape, peers, kernel.timing, parts * std::max<size_t>(kernel.compared, 1)));
    }
    std::ranges::stable_sort(result.shapes, std::greater(),
                             [](const DiffRow& row) { return std::abs(row.total.gained_ns()); });
    if (!kernel.has_all_shapes) {
      result.all_shapes = judged(kernel.total, peers, kernel.timing, parts);
    } else if (result.shapes.size() > 1) {
      count_all_calls(result.all_shapes.emplace(judged(kernel.total, peers, kernel.timing, parts)),
                      result.shapes);
    }
    return result;
  }

 private:
  DiffRow judged(RowTimes& measured, const std::vector<const Series*>& peers, Timing timing,
                 size_t tests) const {
    DiffRow& row = measured.row;
    row.total = totals_.explaining(measured.explained())
                    .compare(measured.totals[0], measured.totals[1], timing, tests);
    row.total.left_out_side = measured.left_out_side;
    if (measured.is_on_both_sides()) {
      judge_one_call(measured, peers, timing, tests);
      const auto& [before, after] = row.sides;
      const double calls = are_counts_known_ ? std::min(before.calls, after.calls) : before.calls;
      row.slowdown_ns =
          (calls * after.time_ns.value_or(0)) - (before.calls * before.time_ns.value_or(0));
    }
    return std::move(row);
  }

  /// The time of a call is that of the shapes that can be compared, but the calls are of all.
  static void count_all_calls(DiffRow& total, const std::vector<DiffRow>& shapes) {
    for (size_t side = 0; side < total.sides.size(); ++side) {
      double& calls = total.sides.at(side).calls = 0;
      for (const DiffRow& shape : shapes) {
        calls += shape.sides.at(side).calls;
      }
      if (calls == 0) {
        total.verdict = shapes.front().verdict;
        total.total.left_out_side = shapes.front().total.left_out_side;
      }
    }
  }

  const TotalJudge& totals_;
  bool are_counts_known_;
  std::map<Timing, std::vector<const KernelTimes*>> ranked_;  ///< Those that can be compared.
  size_t tests_ = 0;
};

}  // namespace

Diff compare_traces(read::Trace& before, read::Trace& after,
                    const std::array<DiffScope, 2>& scopes) {
  std::array<TraceRuns, 2> sides = {runs_of(before, scopes[0]), runs_of(after, scopes[1])};
  const auto& [first, second] = sides;
  Diff diff{.traces = {&before, &after},
            .runs = {first.runs, second.runs},
            .launches = {first.launches, second.launches},
            .is_partial = {first.is_partial, second.is_partial},
            .counted_calls = {first.counted_calls, second.counted_calls},
            .wall_clock = first.wall_clock,
            .is_window = first.is_window,
            .is_filtered = !scopes[0].is_everything(),
            .overflow = {.kernels = first.overflow.kernels || second.overflow.kernels,
                         .shapes = first.overflow.shapes || second.overflow.shapes,
                         .ranges = first.overflow.ranges || second.overflow.ranges}};
  std::vector<KernelTimes> kernels = measure_kernels(sides);
  if (diff.overflow.kernels || diff.overflow.shapes) {
    diff.small_row_ns = second.small_row_ns();
  }
  const TotalJudge totals(sides, explained_in_all(kernels));
  diff.whole = totals.whole();
  diff.warm_wall_time = totals.warm_wall_time();
  diff.ranges = totals.ranges();
  KernelJudge judge(totals, diff, kernels);
  for (KernelTimes& kernel : kernels) {
    diff.kernels.push_back(judge.judge(kernel));
  }
  std::ranges::stable_sort(diff.kernels, std::greater(), [](const KernelDiff& kernel) {
    return std::abs(kernel.summary().total.gained_ns());
  });
  return diff;
}

}  // namespace kerntap::tool
