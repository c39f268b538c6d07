#include "features/diff/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "features/diff/busy_host.hpp"
#include "features/diff/pairing.hpp"

namespace kerntap::tool {
namespace {

// A change to only some of the calls shows in their mean. The mean is far noisier than the usual
// time, so it must move by this factor to count.
constexpr double kHostMeanChange = 1.5;
constexpr double kDeviceMeanChange = 1.1;
constexpr size_t kMaxPeers = 16;

struct Measured {
  DiffRow row;
  Series series;
  Series trimmed_means;  ///< The mean call of each run, leaving out the slowest 5% of its calls.
  Series means;          ///< The mean of all calls of each run.
  std::array<std::map<size_t, double>, 2> counts;  ///< Of the timed calls, by run.
  std::array<RunTimes, 2> totals;
  double disturbance = 1;  ///< On the side where it is larger. See `disturbance_of`.

  [[nodiscard]] bool is_on_both_sides() const { return !series[0].empty() && !series[1].empty(); }

  /// The part of its change that a busy host can explain. Extra calls are never such a part, unless
  /// no calls can be compared.
  [[nodiscard]] double explained() const {
    if (is_on_both_sides()) {
      return explained_part(std::exp(mean_of(series[1]) - mean_of(series[0])), disturbance);
    }
    const double before_ns = undisturbed_ns(0);
    const double after_ns = undisturbed_ns(1);
    return before_ns > 0 && after_ns > 0 ? explained_part(after_ns / before_ns, disturbance) : 1;
  }

  /// Its total in the average run that has it.
  [[nodiscard]] double undisturbed_ns(size_t side) const {
    double mean_ns = 0;
    for (const auto& [run, time] : totals.at(side)) {
      mean_ns += time.undisturbed_ns / static_cast<double>(totals.at(side).size());
    }
    return mean_ns;
  }
};

/// All shapes of one kernel, before and after.
struct Family {
  std::vector<Measured> shapes;
  Measured total;
  size_t compared = 0;  ///< How many of the shapes both sides have.
  Timing timing = Timing::kDevice;
};

void take_times(DiffRow& row, const Series& series) {
  for (size_t side = 0; side < series.size(); ++side) {
    const size_t runs = row.sides.at(side).runs = series.at(side).size();
    row.sides.at(side).time_ns =
        runs > 0 ? std::optional(std::exp(mean_of(series.at(side)))) : std::nullopt;
  }
}

Measured measure(const ShapePair& pair, const Diff& diff) {
  Measured measured;
  for (size_t side = 0; side < pair.size(); ++side) {
    if (pair.at(side) == nullptr) {
      measured.row.verdict = side == 0 ? Judgement::kAdded : Judgement::kRemoved;
      continue;
    }
    auto& [key, runs] = *pair.at(side);
    measured.row.definition = runs.definition;
    measured.row.backend = key.backend;
    measured.row.shape = key.shape;
    for (auto& [run, calls] : runs.by_run) {
      measured.series.at(side)[run] = std::log(std::max(1.0, calls.usual_ns));
      const double count = measured.counts.at(side)[run] =
          static_cast<double>(calls.durations.size());
      measured.trimmed_means.at(side)[run] =
          std::log(std::max(1.0, calls.durations.trimmed_mean()));
      measured.means.at(side)[run] =
          std::log(std::max(1.0, static_cast<double>(calls.durations.total_ns()) / count));
    }
    measured.disturbance = std::max(measured.disturbance, disturbance_of(runs));
    measured.totals.at(side) = std::move(runs.total);
    measured.row.sides.at(side) = {
        .calls = static_cast<double>(runs.calls) / static_cast<double>(diff.runs.at(side)),
        .traits = std::move(runs.traits)};
  }
  take_times(measured.row, measured.series);
  return measured;
}

/// Averages a call over the shapes that both sides have. Both sides weigh them by their calls
/// before the change, so that another mix of shapes does not look like a slower call.
void add_up(Family& family) {
  std::array<std::map<size_t, std::pair<double, double>>, 2> sums;
  double calls = 0;
  std::array<double, 2> all_ns{};
  DiffRow& total = family.total.row;
  for (const Measured& shape : family.shapes) {
    if (!shape.is_on_both_sides()) {
      continue;
    }
    ++family.compared;
    const DiffRow::Side& before = shape.row.sides[0];
    calls += before.calls;
    for (size_t side = 0; side < sums.size(); ++side) {
      total.sides.at(side).calls += shape.row.sides.at(side).calls;
      all_ns.at(side) += before.calls * shape.row.sides.at(side).time_ns.value_or(0);
      for (const auto& [run, value] : shape.series.at(side)) {
        sums.at(side)[run].first += before.calls * std::exp(value);
        sums.at(side)[run].second += before.calls * before.time_ns.value_or(0);
      }
    }
  }
  for (size_t side = 0; side < sums.size() && calls > 0; ++side) {
    total.sides.at(side).runs = sums.at(side).size();
    total.sides.at(side).time_ns = all_ns.at(side) / calls;
    for (const auto& [run, sum] : sums.at(side)) {
      family.total.series.at(side)[run] = std::log(sum.first / sum.second);
    }
  }
}

/// Whether each side has geometries that the other lacks, which may be the same work set up anew.
bool has_strays(const Family& family) {
  const auto has = [&family](Judgement verdict) {
    return std::ranges::any_of(family.shapes, [verdict](const Measured& shape) {
      return shape.row.verdict == verdict && shape.row.shape && !shape.row.shape->grid.empty();
    });
  };
  return has(Judgement::kAdded) && has(Judgement::kRemoved);
}

/// The average call, whatever its shape.
Measured pooled(const Family& family) {
  Measured all;
  for (size_t side = 0; side < all.series.size(); ++side) {
    for (const Measured& shape : family.shapes) {
      DiffRow::Side& total = all.row.sides.at(side);
      total.calls += shape.row.sides.at(side).calls;
      const std::set<Geometry>& geometries = shape.row.sides.at(side).traits.geometries;
      total.traits.geometries.insert(geometries.begin(), geometries.end());
      for (const auto& [run, count] : shape.counts.at(side)) {
        all.series.at(side)[run] += count * std::exp(shape.series.at(side).at(run));
        all.counts.at(side)[run] += count;
      }
    }
    for (auto& [run, value] : all.series.at(side)) {
      value = std::log(value / all.counts.at(side)[run]);
    }
  }
  take_times(all.row, all.series);
  return all;
}

/// The mean disturbance of the shapes, weighed by their time.
double mean_disturbance(const Family& family) {
  double sum = 0;
  double weights = 0;
  for (const Measured& shape : family.shapes) {
    const double weight = shape.undisturbed_ns(0) + shape.undisturbed_ns(1);
    sum += weight * shape.disturbance;
    weights += weight;
  }
  return weights > 0 ? sum / weights : 1;
}

Family measure_family(const std::vector<ShapePair>& pairs, const Diff& diff) {
  Family family;
  for (const ShapePair& pair : pairs) {
    if (std::ranges::any_of(pair, [](const RunsEntry* entry) {
          return entry != nullptr && entry->second.is_on_host;
        })) {
      family.timing = Timing::kHost;
    }
    family.shapes.push_back(measure(pair, diff));
  }
  add_up(family);
  if (has_strays(family)) {
    family.total = pooled(family);
  }
  for (const Measured& shape : family.shapes) {
    if (family.total.row.definition == nullptr || shape.row.verdict != Judgement::kRemoved) {
      family.total.row.definition = shape.row.definition;
      family.total.row.backend = shape.row.backend;
    }
    for (size_t side = 0; side < shape.totals.size(); ++side) {
      for (const auto& [run, time] : shape.totals.at(side)) {
        family.total.totals.at(side)[run] += time;
      }
    }
  }
  family.total.disturbance = mean_disturbance(family);
  return family;
}

/// The factor by which a busy host may have changed the time of all kernels together.
double explained_in_all(const std::vector<Family>& families) {
  double after_ns = 0;
  double rest_ns = 0;
  for (const Family& family : families) {
    after_ns += family.total.undisturbed_ns(1);
    rest_ns += family.total.undisturbed_ns(1) / family.total.explained();
  }
  return rest_ns > 0 ? after_ns / rest_ns : 1;
}

/// The time of a run in the calls that can be compared, on the side where that is more.
double compared_ns(const Family* family) {
  const auto& [before, after] = family->total.row.sides;
  return std::max(before.calls * before.time_ns.value_or(0),
                  after.calls * after.time_ns.value_or(0));
}

/// Takes the families that can be compared, the most time first.
std::vector<const Series*> peers_of(const Family& own, const std::vector<const Family*>& ranked) {
  std::vector<const Series*> peers;
  for (size_t index = 0; index < ranked.size() && peers.size() < kMaxPeers; ++index) {
    if (ranked[index] != &own) {
      peers.push_back(&ranked[index]->total.series);
    }
  }
  return peers;
}

void judge_one_call(Measured& measured, const std::vector<const Series*>& peers, Timing timing,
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
      take_times(row, means);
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
  KernelJudge(const TotalJudge& totals, const Diff& diff, const std::vector<Family>& families)
      : totals_(totals), are_counts_known_(!diff.is_partial[0] && !diff.is_partial[1]) {
    for (const Family& family : families) {
      if (family.total.is_on_both_sides()) {
        ranked_[family.timing].push_back(&family);
        ++tests_;
      }
    }
    for (auto& [timing, ranked] : ranked_) {
      std::ranges::stable_sort(ranked, std::greater(), compared_ns);
    }
  }

  KernelDiff judge(Family& family) {
    KernelDiff kernel;
    const std::vector<const Series*> peers = peers_of(family, ranked_[family.timing]);
    // Each kernel has an equal part of the false alarms: half for its total, and half for its
    // shapes.
    const bool is_split = family.compared > 1 || has_strays(family);
    const size_t parts = std::max<size_t>(is_split ? 2 * tests_ : tests_, 1);
    for (Measured& shape : family.shapes) {
      kernel.shapes.push_back(
          judged(shape, peers, family.timing, parts * std::max<size_t>(family.compared, 1)));
    }
    std::ranges::stable_sort(kernel.shapes, std::greater(),
                             [](const DiffRow& row) { return std::abs(row.total.gained_ns()); });
    if (kernel.shapes.size() > 1) {
      count_all_calls(kernel.all_shapes.emplace(judged(family.total, peers, family.timing, parts)),
                      kernel.shapes);
    }
    return kernel;
  }

 private:
  DiffRow judged(Measured& measured, const std::vector<const Series*>& peers, Timing timing,
                 size_t tests) const {
    DiffRow& row = measured.row;
    row.total = totals_.explaining(measured.explained())
                    .compare(measured.totals[0], measured.totals[1], timing, tests);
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
        total.verdict = side == 0 ? Judgement::kAdded : Judgement::kRemoved;
      }
    }
  }

  const TotalJudge& totals_;
  bool are_counts_known_;
  std::map<Timing, std::vector<const Family*>> ranked_;  ///< Those that can be compared.
  size_t tests_ = 0;
};

}  // namespace

Diff compare_traces(read::Trace& before, read::Trace& after) {
  std::array<TraceRuns, 2> sides = {runs_of(before), runs_of(after)};
  Diff diff{.traces = {&before, &after},
            .runs = {sides[0].runs, sides[1].runs},
            .is_partial = {sides[0].is_partial, sides[1].is_partial},
            .counted_calls = {sides[0].counted_calls, sides[1].counted_calls}};
  std::vector<Family> families;
  for (const std::vector<ShapePair>& pairs : pair_kernels(sides)) {
    families.push_back(measure_family(pairs, diff));
  }
  const TotalJudge totals(sides, explained_in_all(families));
  diff.whole = totals.whole();
  diff.warm_wall_time = totals.warm_wall_time();
  diff.ranges = totals.ranges();
  KernelJudge judge(totals, diff, families);
  for (Family& family : families) {
    diff.kernels.push_back(judge.judge(family));
  }
  std::ranges::stable_sort(diff.kernels, std::greater(), [](const KernelDiff& kernel) {
    return std::abs(kernel.summary().total.gained_ns());
  });
  return diff;
}

}  // namespace kerntap::tool
