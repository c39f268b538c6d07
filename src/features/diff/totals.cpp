#include "features/diff/totals.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "features/diff/busy_host.hpp"

namespace kerntap::tool {
namespace {

/// Kernel time, transfer time, and the wall time of the whole run and while launching.
constexpr size_t kTestsOfWhole = 4;
constexpr size_t kTestsOfRange = 3;
/// A busy machine may slow a whole side by this much, so a smaller change must also show in the
/// times of the undisturbed calls.
constexpr double kMostDisturbance = 1.5;
/// Starting and ending a process take more or less time, by about this much.
constexpr double kStartJitterNs = 50e6;

}  // namespace

double ScopeChange::weight_ns() const {
  return std::max({std::abs(kernel_time.gained_ns()), std::abs(transfer_time.gained_ns()),
                   std::abs(wall_time.gained_ns())});
}

TotalChange TotalJudge::compare(const RunTimes& before, const RunTimes& after, Timing timing,
                                size_t tests) const {
  TotalChange change;
  Series measured;
  Series undisturbed;
  for (size_t side = 0; side < sides_.size(); ++side) {
    const RunTimes& times = side == 0 ? before : after;
    const size_t runs = sides_.at(side).runs;
    for (size_t run = 0; run < runs; ++run) {
      const RunTime time = times.contains(run) ? times.at(run) : RunTime();
      change.time_ns.at(side) += time.measured_ns / static_cast<double>(runs);
      measured.at(side)[run] = std::log(std::max(1.0, time.measured_ns));
      undisturbed.at(side)[run] = std::log(std::max(1.0, time.undisturbed_ns));
    }
  }
  const auto [before_ns, after_ns] = change.time_ns;
  if (before_ns > 0 && after_ns > 0) {
    Ratio& ratio = change.ratio.emplace(test_ratio(measured, {}, timing, tests));
    const Ratio calm = allow_for(test_ratio(undisturbed, {}, timing, tests), explained_);
    ratio.value = after_ns / before_ns;
    const double low = std::max(calm.low, ratio.low / kMostDisturbance);
    const double high = std::min(calm.high, ratio.high * kMostDisturbance);
    // Only for kernels are the undisturbed times measured, and so good enough to decide alone.
    const bool is_estimate = timing == Timing::kWall || timing == Timing::kTransfer;
    ratio.low = std::min(ratio.value, is_estimate ? std::min(low, ratio.low) : low);
    ratio.high = std::max(ratio.value, is_estimate ? std::max(high, ratio.high) : high);
    change.verdict = ratio.verdict();
    ratio.may_be_busy_host = calm.may_be_busy_host && change.verdict == Judgement::kUnclear;
  } else if (before_ns > 0 || after_ns > 0) {
    change.verdict = after_ns > 0 ? Judgement::kAdded : Judgement::kRemoved;
  }
  if (!sides_[0].are_totals_comparable() || !sides_[1].are_totals_comparable()) {
    change.verdict = Judgement::kUnclear;
  }
  return change;
}

ScopeChange TotalJudge::compare(const ScopeRuns& before, const ScopeRuns& after,
                                size_t tests) const {
  const bool is_on_host = sides_[0].is_on_host || sides_[1].is_on_host;
  return {.kernel_time = compare(before.kernels, after.kernels,
                                 is_on_host ? Timing::kHost : Timing::kDevice, tests),
          .transfer_time = compare(before.transfers, after.transfers, Timing::kTransfer, tests),
          .wall_time = compare(before.wall, after.wall, Timing::kWall, tests)};
}

TotalChange TotalJudge::warm_wall_time() const {
  return compare(sides_[0].warm_wall, sides_[1].warm_wall, Timing::kWall, kTestsOfWhole);
}

TotalChange TotalJudge::wall_time_to_exit() const {
  // If a trace does not say when its program exited, both sides end with their last launch.
  const bool has_exits = std::ranges::all_of(
      sides_, [](const TraceRuns& side) { return side.tail.size() == side.runs; });
  std::array<RunTimes, 2> times = {sides_[0].whole.wall, sides_[1].whole.wall};
  for (size_t side = 0; has_exits && side < sides_.size(); ++side) {
    add_times(times.at(side), sides_.at(side).tail);
  }
  return compare(times[0], times[1], Timing::kWall, kTestsOfWhole);
}

ScopeChange TotalJudge::whole() const {
  ScopeChange change = compare(sides_[0].whole, sides_[1].whole, kTestsOfWhole);
  if (sides_[0].wall_clock != WallClock::kProgram) {
    return change;
  }
  const double launching_ns = warm_wall_time().gained_ns();
  // One run cannot tell a slower start-up from a cold cache, so then all of that change is in
  // doubt.
  const double cold_ns = std::min(sides_[0].runs, sides_[1].runs) == 1
                             ? change.wall_time.gained_ns() - launching_ns
                             : 0;
  TotalChange& wall = change.wall_time = wall_time_to_exit();
  if (!wall.ratio || wall.verdict == Judgement::kUnclear) {
    return change;
  }
  const double doubt_ns = cold_ns + std::clamp(wall.gained_ns() - launching_ns - cold_ns,
                                               -kStartJitterNs, kStartJitterNs);
  const double factor = std::max(0.0, 1 - (doubt_ns / wall.time_ns[1]));
  wall.ratio->low *= std::min(1.0, factor);
  wall.ratio->high *= std::max(1.0, factor);
  wall.verdict = wall.ratio->verdict();
  return change;
}

std::vector<ScopeChange> TotalJudge::ranges() const {
  const ScopeRuns absent;
  std::map<std::string_view, std::array<const ScopeRuns*, 2>> by_path;
  for (size_t side = 0; side < sides_.size(); ++side) {
    for (const auto& [path, scope] : sides_.at(side).ranges) {
      by_path.try_emplace(path, std::array{&absent, &absent}).first->second.at(side) = &scope;
    }
  }
  if (sides_[0].overflow.ranges || sides_[1].overflow.ranges) {
    std::erase_if(by_path, [this](const auto& entry) {
      const auto& [before, after] = entry.second;
      return !sides_[0].is_large(before->weight()) && !sides_[1].is_large(after->weight());
    });
  }
  std::vector<ScopeChange> changes;
  for (const auto& [path, scopes] : by_path) {
    ScopeChange& change =
        changes.emplace_back(compare(*scopes[0], *scopes[1], kTestsOfRange * by_path.size()));
    change.range = path;
    const size_t side = scopes[0] == &absent ? 0 : 1;
    if (scopes.at(side) == &absent && sides_.at(side).overflow.ranges) {
      for (TotalChange* total : {&change.kernel_time, &change.transfer_time, &change.wall_time}) {
        total->verdict = Judgement::kUnclear;
        total->left_out_side = side;
      }
    }
  }
  std::ranges::stable_sort(changes, std::greater(), &ScopeChange::weight_ns);
  return changes;
}

}  // namespace kerntap::tool
