// Tells a change in time from the noise between runs. docs/diff.md explains the method.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>

namespace kerntap::tool {

/// The logarithm of a time in each run, before and after. Neither side may be empty.
using Series = std::array<std::map<size_t, double>, 2>;

/// A time as a Series holds it. Less than a nanosecond counts as one.
inline double log_of_time(double time_ns) {
  return std::log(std::max(1.0, time_ns));
}

/// The x that a standard normal variable exceeds, on either side, with this probability.
double normal_bound(double probability);

/// The same for Student's t with so many degrees of freedom.
double student_bound(double probability, double freedom);

double mean_of(const Series::value_type& side);

enum class Judgement : uint8_t { kSlower, kFaster, kAdded, kRemoved, kUnclear, kSame };

/// The time after over the time before.
struct Ratio {
  double value = 1;
  double low = 1;
  double high = 1;
  /// Whether it would be a sure change, if a busy host could not explain it. See busy_host.hpp.
  bool may_be_busy_host = false;

  [[nodiscard]] Judgement verdict() const;
};

/// What was timed. It decides how much noise to expect.
enum class Timing : uint8_t { kDevice, kHost, kTransfer, kWall };

/// `peers` are other kernels of the same runs and device, which show how the machine drifted.
/// `tests` says how many ratios are tested together. Each interval is widened so that, 19 times in
/// 20, all of them hold their true ratios.
Ratio test_ratio(const Series& own, std::span<const Series* const> peers, Timing timing,
                 size_t tests);

}  // namespace kerntap::tool
