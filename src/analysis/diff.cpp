#include "analysis/diff.hpp"

#include <algorithm>
#include <cmath>

namespace kerntap::analysis {
namespace {

// The quantile of its calls that is a kernel's time in a run. On the host, other programs add time
// to most of them.
constexpr double kHostQuantile = 0.1;
constexpr double kDeviceQuantile = 0.5;
// What the mean must move by to tell of a change to only some of the calls. It is far noisier.
constexpr double kHostMeanChange = 1.5;
constexpr double kDeviceMeanChange = 1.1;
constexpr double kMostRounding = 1.25;  ///< Between the threads of two geometries for one problem.
constexpr size_t kMaxPeers = 16;

using Entry = TraceRuns::value_type;
using Pair = std::array<Entry*, 2>;  ///< One may be null.

struct Measured {
  DiffRow row;
  Series series;
  Series means;
  std::array<std::map<size_t, double>, 2> counts;  ///< Of the timed calls, by run.

  [[nodiscard]] bool is_on_both_sides() const { return !series[0].empty() && !series[1].empty(); }
};

/// All that one name has.
struct Family {
  std::array<std::vector<Entry*>, 2> entries;
  std::vector<Measured> shapes;
  Measured total;
  size_t compared = 0;
  bool has_total = false;
  bool is_on_host = false;
};

double threads_of(const Entry* entry) {
  return entry->second.traits.geometries.begin()->threads().value_or(0);
}

bool is_same_problem(const Entry* before, const Entry* after) {
  return threads_of(before) <= kMostRounding * threads_of(after) &&
         threads_of(after) <= kMostRounding * threads_of(before);
}

/// Equal shapes pair up. So do the geometries that are left, by their threads, if all were set up
/// anew or these have kept their threads.
std::vector<Pair> pairs_of(const Family& family) {
  std::map<Shape, Pair> by_shape;
  for (size_t side = 0; side < 2; ++side) {
    for (Entry* entry : family.entries.at(side)) {
      by_shape[entry->first.shape].at(side) = entry;
    }
  }
  std::vector<Pair> pairs;
  std::array<std::vector<Entry*>, 2> left;
  for (const auto& [shape, pair] : by_shape) {
    if (const size_t side = pair[0] != nullptr ? 0 : 1;
        pair.at(1 - side) == nullptr && !shape.grid.empty()) {
      left.at(side).push_back(pair.at(side));
    } else {
      pairs.push_back(pair);
    }
  }
  for (std::vector<Entry*>& side : left) {
    std::ranges::stable_sort(side, {}, threads_of);
  }
  const bool match = left[0].size() == left[1].size() &&
                     (pairs.empty() || std::ranges::equal(left[0], left[1], is_same_problem));
  for (size_t index = 0; index < left[0].size(); ++index) {
    pairs.push_back({left[0][index], match ? left[1][index] : nullptr});
  }
  for (size_t index = 0; !match && index < left[1].size(); ++index) {
    pairs.push_back({nullptr, left[1][index]});
  }
  return pairs;
}

void take_times(DiffRow& row, const Series& series) {
  for (size_t side = 0; side < series.size(); ++side) {
    const size_t runs = row.sides.at(side).runs = series.at(side).size();
    row.sides.at(side).time_ns =
        runs > 0 ? std::optional(std::exp(mean_of(series.at(side)))) : std::nullopt;
  }
}

Measured measure(const Pair& pair, const Diff& diff) {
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
    for (auto& [run, durations] : runs.by_run) {
      measured.series.at(side)[run] = std::log(std::max<int64_t>(
          1, durations.quantile(runs.is_on_host ? kHostQuantile : kDeviceQuantile)));
      measured.means.at(side)[run] = std::log(std::max(1.0, durations.trimmed_mean()));
      measured.counts.at(side)[run] = static_cast<double>(durations.size());
    }
    measured.row.sides.at(side) = {.calls = static_cast<double>(runs.calls) /
                                            static_cast<double>(diff.traces.at(side)->runs()),
                                   .traits = std::move(runs.traits)};
  }
  take_times(measured.row, measured.series);
  return measured;
}

/// Each shape counts by the time that it took before, so a change in the mix of shapes is no
/// change.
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
    total.definition = shape.row.definition;
    total.backend = shape.row.backend;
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
      all.row.definition = shape.row.definition;
      all.row.backend = shape.row.backend;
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

DiffRow judged(Measured& measured, const std::vector<const Series*>& peers, bool is_on_host,
               size_t tests) {
  DiffRow& row = measured.row;
  if (!measured.is_on_both_sides()) {
    return std::move(row);
  }
  row.verdict = row.ratio.emplace(test_ratio(measured.series, peers, is_on_host, tests)).verdict();
  if (row.verdict == Judgement::kSlower || measured.means[0].empty()) {
    return std::move(row);
  }
  const Ratio mean = test_ratio(measured.means, {}, is_on_host, tests);
  const double least = is_on_host ? kHostMeanChange : kDeviceMeanChange;
  if (mean.low > least || (row.verdict != Judgement::kFaster && mean.high < 1 / least)) {
    row.verdict = row.ratio.emplace(mean).verdict();
    row.is_by_mean = true;
    take_times(row, measured.means);
  } else if (mean.value > least) {
    row.verdict = Judgement::kUnclear;
  }
  return std::move(row);
}

}  // namespace

double DiffRow::weight_ns() const {
  return std::max(sides[0].calls * sides[0].time_ns.value_or(0),
                  sides[1].calls * sides[1].time_ns.value_or(0));
}

Diff compare_traces(read::Trace& before, read::Trace& after) {
  Diff diff{.traces = {&before, &after}};
  std::array<TraceRuns, 2> sides = {runs_of(before), runs_of(after)};
  std::map<std::pair<kerntap_backend, std::string_view>, Family> families;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (Entry& entry : sides.at(side)) {
      Family& family = families[{entry.first.backend, entry.first.name}];
      family.entries.at(side).push_back(&entry);
      family.is_on_host = family.is_on_host || entry.second.is_on_host;
    }
  }
  std::map<bool, std::vector<const Family*>> by_place;
  size_t tests = 0;
  for (auto& [key, family] : families) {
    for (const Pair& pair : pairs_of(family)) {
      family.shapes.push_back(measure(pair, diff));
    }
    add_up(family);
    family.has_total = family.compared > 1 || has_strays(family);
    if (has_strays(family)) {
      family.total = pooled(family);
    }
    if (family.total.is_on_both_sides()) {
      by_place[family.is_on_host].push_back(&family);
      ++tests;
    }
  }
  for (auto& [is_on_host, ranked] : by_place) {
    std::ranges::stable_sort(ranked, std::greater(),
                             [](const Family* family) { return family->total.row.weight_ns(); });
  }
  for (auto& [key, family] : families) {
    const std::vector<const Series*> peers = peers_of(family, by_place[family.is_on_host]);
    // Each name has an equal part of the false alarms: half for its total, and half for its shapes.
    const size_t parts = family.has_total ? 2 * tests : tests;
    for (Measured& shape : family.shapes) {
      diff.kernels.push_back(judged(shape, peers, family.is_on_host, parts * family.compared));
    }
    if (family.has_total) {
      diff.totals.push_back(judged(family.total, peers, family.is_on_host, parts));
    }
  }
  for (std::vector<DiffRow>* rows : {&diff.kernels, &diff.totals}) {
    std::ranges::stable_sort(
        *rows, {}, [](const DiffRow& row) { return std::pair(row.verdict, -row.weight_ns()); });
  }
  return diff;
}

}  // namespace kerntap::analysis
