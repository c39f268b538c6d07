#include "features/diff/ratio_test.hpp"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numbers>
#include <vector>

#include "query/sums/quantile.hpp"

namespace kerntap::tool {
namespace {

/// The noise that is assumed, as standard deviations of a time's logarithm.
struct Noise {
  double run;  ///< Between two runs. The runs of a trace then correct this guess.
  /// The noise between two runs if each side has only one, so that nothing can correct the guess.
  double single_run;
  double side;         ///< Between the two sides, and different for each kernel.
  double common_side;  ///< Between the two sides, and the same for all kernels.
};
/// In the order of Timing.
constexpr auto kNoises = std::to_array<Noise>({
    {.run = 0.01, .single_run = 0.05, .side = 0.005, .common_side = 0.01},
    {.run = 0.03, .single_run = 0.15, .side = 0.02, .common_side = 0.04},
    // A transfer goes through the host's memory, which other programs share.
    {.run = 0.03, .single_run = 0.15, .side = 0.02, .common_side = 0.04},
    {.run = 0.05, .single_run = 0.2, .side = 0.02, .common_side = 0.05},
});

constexpr double kPriorFreedom = 3;  ///< The assumed noise weighs as much as this many runs.
/// A kernel that varies this much between runs shares a cache or a bus with other programs, whose
/// load lasts for many runs. The same amount of noise is then assumed between the two sides.
constexpr double kLastingNoise = 0.06;
constexpr double kMostLasting = 3;
constexpr double kFalseAlarms = 0.05;
constexpr double kLeastChange = 1.01;
constexpr double kMostSame = 1.1;

/// By default Boost.Math computes in long double, which is several times slower.
using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

double shift_of(const Series& series) {
  return mean_of(series[1]) - mean_of(series[0]);
}

/// Sums the squared distance of each run from its side's mean.
double sum_of_squares(const Series& series) {
  double sum = 0;
  for (const auto& side : series) {
    const double mean = mean_of(side);
    for (const auto& [run, value] : side) {
      sum += (value - mean) * (value - mean);
    }
  }
  return sum;
}

/// Corrects each run by how much slower the peers were in it than in their other runs.
Series without_common_part(Series series, std::span<const Series* const> peers) {
  for (size_t side = 0; side < series.size(); ++side) {
    std::map<size_t, std::vector<double>> deviations;
    for (const Series* peer : peers) {
      const double mean = mean_of(peer->at(side));
      for (const auto& [run, value] : peer->at(side)) {
        deviations[run].push_back(value - mean);
      }
    }
    for (auto& [run, value] : series.at(side)) {
      value -= deviations.contains(run) ? median(deviations[run]) : 0;
    }
  }
  return series;
}

/// The median shift of all kernels. Of two middle shifts, it takes the one that is nearer to zero.
double common_shift(const Series& own, std::span<const Series* const> peers) {
  std::vector<double> shifts = {shift_of(own)};
  for (const Series* peer : peers) {
    shifts.push_back(shift_of(*peer));
  }
  if (shifts.size() % 2 == 0) {
    shifts.push_back(0);
  }
  return median(std::move(shifts));
}

}  // namespace

double normal_bound(double probability) {
  const boost::math::normal_distribution<double, InDouble> normal;
  return boost::math::quantile(boost::math::complement(normal, probability / 2));
}

double student_bound(double probability, double freedom) {
  const boost::math::students_t_distribution<double, InDouble> student(freedom);
  return boost::math::quantile(boost::math::complement(student, probability / 2));
}

double mean_of(const Series::value_type& side) {
  double sum = 0;
  for (const auto& [run, value] : side) {
    sum += value;
  }
  return sum / static_cast<double>(side.size());
}

Judgement Ratio::verdict() const {
  if (low > kLeastChange) {
    return Judgement::kSlower;
  }
  if (high < 1 / kLeastChange) {
    return Judgement::kFaster;
  }
  return low >= 1 / kMostSame && high <= kMostSame ? Judgement::kSame : Judgement::kUnclear;
}

Ratio test_ratio(const Series& own, std::span<const Series* const> peers, Timing timing,
                 size_t tests) {
  const Noise& noise = kNoises.at(static_cast<size_t>(timing));
  const auto before = static_cast<double>(own[0].size());
  const auto after = static_cast<double>(own[1].size());
  const double freedom = before + after - 2;
  const double probability = kFalseAlarms / static_cast<double>(tests);
  const double shift = shift_of(own);
  const auto ratio_about = [shift](double middle, double margin) {
    return Ratio{.value = std::exp(shift),
                 .low = std::exp(std::min(middle - margin, shift)),
                 .high = std::exp(std::max(middle + margin, shift))};
  };
  if (freedom == 0) {
    return ratio_about(shift, normal_bound(probability) * noise.single_run * std::numbers::sqrt2);
  }
  const auto margin_for = [&](double squares, double of_side, double chance) {
    const double variance =
        (squares + (kPriorFreedom * noise.run * noise.run)) / (freedom + kPriorFreedom);
    const double lasting =
        std::min(kMostLasting, squares / freedom / (kLastingNoise * kLastingNoise));
    return std::hypot(student_bound(chance, freedom + kPriorFreedom) *
                          std::sqrt(variance * ((1 / before) + (1 / after) + lasting)),
                      normal_bound(chance) * of_side);
  };
  const double squares = sum_of_squares(own);
  const Ratio plain = ratio_about(
      shift, margin_for(squares, std::hypot(noise.side, noise.common_side), probability));
  if (peers.empty()) {
    return plain;
  }
  const double own_squares = std::min(squares, sum_of_squares(without_common_part(own, peers)));
  // A shift of all kernels counts as drift only as far as their common noise explains it. The rest
  // is a real change, such as that of a compiler's flag.
  const double most_drift = margin_for(squares - own_squares, noise.common_side, kFalseAlarms / 10);
  const double drift = std::clamp(common_shift(own, peers), -most_drift, most_drift);
  const Ratio corrected =
      ratio_about(shift - drift, margin_for(own_squares, noise.side, probability));
  return corrected.verdict() == Judgement::kUnclear && plain.verdict() == Judgement::kSame
             ? plain
             : corrected;
}

}  // namespace kerntap::tool
