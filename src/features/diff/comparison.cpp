// Judges each kernel's rows, and puts the stages of a comparison together.
#include <algorithm>
#include <cmath>

#include "features/diff/busy_host.hpp"
#include "features/diff/diff.hpp"
#include "features/diff/phase_match.hpp"
#include "query/scan.hpp"

namespace kerntap::tool {
namespace {

// A change to only some of the calls shows in their mean. The mean is far noisier than the usual
// time, so it must move by this factor to count.
constexpr double kHostMeanChange = 1.5;
constexpr double kDeviceMeanChange = 1.1;
constexpr size_t kMaxPeers = 16;

/// The part of a row's change that a busy host can explain, as a factor. Extra calls are never such
/// a part, unless no calls can be compared.
double explained_in(const DiffRow& row) {
  if (row.is_on_both_sides()) {
    return explained_part(std::exp(mean_of(row.usual[1]) - mean_of(row.usual[0])), row.disturbance);
  }
  const double before_ns = row.undisturbed_ns(0);
  const double after_ns = row.undisturbed_ns(1);
  return before_ns > 0 && after_ns > 0 ? explained_part(after_ns / before_ns, row.disturbance) : 1;
}

/// The same for all kernels together.
double explained_in(const std::vector<KernelDiff>& kernels) {
  double after_ns = 0;
  double rest_ns = 0;
  for (const KernelDiff& kernel : kernels) {
    after_ns += kernel.all_shapes.undisturbed_ns(1);
    rest_ns += kernel.all_shapes.undisturbed_ns(1) / explained_in(kernel.all_shapes);
  }
  return rest_ns > 0 ? after_ns / rest_ns : 1;
}

void judge_one_call(DiffRow& row, std::span<const Series* const> peers, Timing timing,
                    size_t tests) {
  const auto test = [&](const Series& series, std::span<const Series* const> others) {
    const Ratio ratio = test_ratio(series, others, timing, tests);
    return allow_for(ratio, explained_part(ratio.value, row.disturbance));
  };
  row.verdict = row.ratio.emplace(test(row.usual, peers)).verdict();
  if (row.verdict == Judgement::kSlower || row.means[0].empty()) {
    return;
  }
  const double least = timing == Timing::kHost ? kHostMeanChange : kDeviceMeanChange;
  const auto judge_by = [&](const Series& means, bool may_be_sure) {
    const Ratio mean = test(means, {});
    if (may_be_sure &&
        (mean.low > least || (row.verdict != Judgement::kFaster && mean.high < 1 / least))) {
      row.verdict = row.ratio.emplace(mean).verdict();
      row.is_by_mean = true;
      row.show(means);
    } else if (mean.value > least) {
      row.verdict = Judgement::kUnclear;
    }
  };
  judge_by(row.trimmed_means, true);
  if (!row.is_by_mean) {
    // A few slow calls in a single run may be an accident, so they count only if runs repeat them.
    judge_by(row.means, std::min(row.means[0].size(), row.means[1].size()) > 1);
  }
}

/// The time of a call comes from the shapes that both sides have, but the calls of all shapes
/// count.
void count_all_calls(DiffRow& all, const std::vector<DiffRow>& shapes) {
  for (size_t side = 0; side < all.sides.size(); ++side) {
    double& calls = all.sides.at(side).calls = 0;
    for (const DiffRow& shape : shapes) {
      calls += shape.sides.at(side).calls;
      all.unpaired_ns.at(side) +=
          shape.sides.at(1 - side).calls == 0 ? shape.total.time_ns.at(side) : 0;
    }
    if (calls == 0) {
      all.verdict = shapes.front().verdict;
      all.total.left_out_side = shapes.front().total.left_out_side;
    }
  }
}

/// `peers` are as for `test_ratio`. `kernels` says how many kernels are tested in all.
void judge_kernel(const Diff& diff, KernelDiff& kernel, std::span<const Series* const> peers,
                  size_t kernels) {
  const auto judge = [&](DiffRow& row, size_t tests) {
    const auto& [before, after] = row.sides;
    const std::optional<size_t> left_out_side = row.total.left_out_side;
    row.total =
        compare_totals(diff, before.total, after.total, kernel.timing, tests, explained_in(row));
    row.total.left_out_side = left_out_side;
    if (row.is_on_both_sides()) {
      judge_one_call(row, peers, kernel.timing, tests);
      const double calls =
          diff.are_totals_comparable() ? std::min(before.calls, after.calls) : before.calls;
      row.slowdown_ns =
          (calls * after.time_ns.value_or(0)) - (before.calls * before.time_ns.value_or(0));
    }
    const bool has_changed =
        row.is_changed() || row.total.is_changed() || before.calls != after.calls;
    row.origin =
        diff.origin_of(before.origins, after.origins, has_changed ? row.total.gained_ns() : 0);
  };

  // Each kernel may raise an equal part of the false alarms. If its summary says something else
  // than its shapes, each of the two gets half of that part.
  const auto shapes =
      static_cast<size_t>(std::ranges::count_if(kernel.shapes, &DiffRow::is_on_both_sides));
  const bool is_split = shapes > 1 || kernel.has_stray_geometries() || !kernel.has_all_shapes;
  const size_t tests = std::max<size_t>((is_split ? 2 : 1) * kernels, 1);
  for (DiffRow& shape : kernel.shapes) {
    judge(shape, tests * std::max<size_t>(shapes, 1));
  }
  std::ranges::stable_sort(kernel.shapes, std::greater(),
                           [](const DiffRow& row) { return std::abs(row.total.gained_ns()); });
  if (kernel.has_summary_row()) {
    judge(kernel.all_shapes, tests);
  }
  if (kernel.has_all_shapes) {
    count_all_calls(kernel.all_shapes, kernel.shapes);
  }
}

void judge_kernels(Diff& diff) {
  std::vector<const KernelDiff*> comparable;
  for (const KernelDiff& kernel : diff.kernels) {
    if (kernel.all_shapes.is_on_both_sides()) {
      comparable.push_back(&kernel);
    }
  }
  std::ranges::stable_sort(comparable, std::greater(), [](const KernelDiff* kernel) {
    const auto& [before, after] = kernel->all_shapes.sides;
    return std::max(before.calls * before.time_ns.value_or(0),
                    after.calls * after.time_ns.value_or(0));
  });
  // A kernel's peers are the heaviest other kernels that were timed in the same way.
  std::map<Timing, std::vector<const Series*>> heaviest;
  for (const KernelDiff* kernel : comparable) {
    if (heaviest[kernel->timing].size() <= kMaxPeers) {
      heaviest[kernel->timing].push_back(&kernel->all_shapes.usual);
    }
  }
  for (KernelDiff& kernel : diff.kernels) {
    std::vector<const Series*> peers = heaviest[kernel.timing];
    std::erase(peers, &kernel.all_shapes.usual);
    peers.resize(std::min(peers.size(), kMaxPeers));
    judge_kernel(diff, kernel, peers, comparable.size());
  }
  std::ranges::stable_sort(diff.kernels, std::greater(), [](const KernelDiff& kernel) {
    return std::abs(kernel.summary().total.gained_ns());
  });
}

Diff compare_sides(TraceRuns before, TraceRuns after) {
  Diff diff{.sides = {std::move(before), std::move(after)}};
  diff.sides[0].name_ranges(diff.sides[1].path_times.counters());
  diff.sides[1].name_ranges(diff.sides[0].path_times.counters());
  for (TraceRuns& side : diff.sides) {
    side.divide_by_steps();
    diff.overflow.kernels |= side.overflow.kernels;
    diff.overflow.shapes |= side.overflow.shapes;
    diff.overflow.ranges |= side.overflow.ranges;
    diff.overflow.ops |= side.overflow.ops;
  }
  measure_kernels(diff);
  judge_totals(diff, explained_in(diff.kernels));
  judge_kernels(diff);
  return diff;
}

/// Takes one scan to find the steps, and one for the whole runs and the steps together.
TraceSide side_of(read::Trace& trace, DiffScope scope) {
  // A count or a stretch of time cuts steps apart, so `--steady` is then only one more filter.
  if (scope.extent == Extent::kWholeRuns || scope.last || scope.criteria.from_ns ||
      scope.criteria.to_ns) {
    scope.criteria.steady = scope.extent == Extent::kOnlySteps;
    return {runs_of(trace, scope)};
  }
  Criteria steady = scope.criteria;
  steady.steady = scope.extent == Extent::kOnlySteps;
  const std::shared_ptr<const Steps> required = with_steps(trace, std::move(steady)).steps;
  const Selection selection(trace, scope.criteria);
  RunCollector whole_runs(trace, scope);
  PhaseCollector phases(trace, scope, required ? *required : selection.steps());
  scan(selection, "reading the trace", whole_runs, phases);
  return std::move(phases).finish(std::move(whole_runs).finish());
}

}  // namespace

bool Diff::has_same_step_count() const {
  const auto count_of = [](const TraceRuns& side) {
    return side.has_steps() ? side.in_a_run(static_cast<double>(side.steps.count)) : 1;
  };
  return are_within(kSameStepCounts, count_of(sides[0]), count_of(sides[1]));
}

Diff compare_traces(read::Trace& before, read::Trace& after,
                    const std::array<DiffScope, 2>& scopes) {
  std::array sides = {side_of(before, scopes[0]), side_of(after, scopes[1])};
  const PhaseMatch match = match_phases(sides, scopes[0].extent == Extent::kOnlySteps);
  Diff whole_runs = compare_sides(std::move(sides[0].whole_runs), std::move(sides[1].whole_runs));
  if (match.pairs.empty()) {
    whole_runs.no_steps = match.reason;
    return whole_runs;
  }
  const auto compare_phase = [&](size_t number) {
    const auto [first, second] = match.pairs[number];
    Diff phase =
        compare_sides(std::move(sides[0].phases[first]), std::move(sides[1].phases[second]));
    phase.phase_number = number;
    return phase;
  };
  Diff diff = compare_phase(0);
  for (size_t number = 1; number < match.pairs.size(); ++number) {
    diff.other_phases.push_back(compare_phase(number));
  }
  diff.warm_up = compare_totals(diff, diff.sides[0].steps.warm_up, diff.sides[1].steps.warm_up,
                                Timing::kWall, 1, 1);
  diff.whole_runs = std::make_shared<const Diff>(std::move(whole_runs));
  return diff;
}

}  // namespace kerntap::tool
