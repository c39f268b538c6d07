#include "features/diff/busy_host.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "query/sums/quantile.hpp"

namespace kerntap::tool {
namespace {

/// The quantiles of a run's calls that stand for its usual, middle and slow ones.
constexpr std::array kCallQuantiles = {0.1, 0.5, 0.9};
/// The quantiles that stand for the fast and the slow runs. They leave out one cold run of five.
constexpr double kFastRuns = 0.25;
constexpr double kSlowRuns = 0.75;
/// A core that is shared with another program runs at about half its speed.
constexpr double kMostDisturbed = 2;
/// A kernel's calls may also differ by their data, but then they do so in every run alike. So the
/// disturbance is at most this many standard deviations of a quantile from run to run.
constexpr double kMostDeviations = 8;
/// The part of a change that a busy host does not explain is only roughly known. Its interval
/// therefore reaches up to this factor beyond it.
constexpr double kMarginOfRest = 1.05;

double standard_deviation(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) {
    squares += (value - mean) * (value - mean);
  }
  return std::sqrt(squares / (count - 1));
}

}  // namespace

double disturbance_of(CallRuns& kernel) {
  if (!kernel.is_on_host || kernel.durations.empty()) {
    return 1;
  }
  std::array<std::vector<double>, kCallQuantiles.size()> logarithms;  // By quantile and run.
  for (auto& [run, calls] : kernel.durations) {
    for (size_t index = 0; index < logarithms.size(); ++index) {
      const auto time_ns = static_cast<double>(calls.quantile(kCallQuantiles.at(index)));
      logarithms.at(index).push_back(log_of_time(time_ns));
    }
  }
  double spread = quantile(logarithms.back(), kSlowRuns) - quantile(logarithms.front(), kFastRuns);
  if (kernel.durations.size() > 1) {
    double deviation = 0;
    for (const std::vector<double>& by_run : logarithms) {
      deviation = std::max(deviation, standard_deviation(by_run));
    }
    spread = std::min(spread, kMostDeviations * deviation);
  }
  return std::clamp(std::exp(spread), 1.0, kMostDisturbed);
}

double explained_part(double ratio, double disturbance) {
  return std::clamp(ratio, 1 / disturbance, disturbance);
}

Ratio allow_for(Ratio ratio, double explained) {
  const Judgement plain = ratio.verdict();
  const double rest = ratio.value / explained;
  if (explained > 1) {
    ratio.low = std::min(ratio.low, std::max(ratio.low / explained, rest / kMarginOfRest));
  } else {
    ratio.high = std::max(ratio.high, std::min(ratio.high / explained, rest * kMarginOfRest));
  }
  ratio.may_be_busy_host = plain < Judgement::kUnclear && ratio.verdict() == Judgement::kUnclear;
  return ratio;
}

}  // namespace kerntap::tool
