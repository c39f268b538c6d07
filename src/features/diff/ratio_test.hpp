// Tells a change in time from the noise between runs. docs/diff.md explains the method.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace kerntap::tool {

/// The logarithm of a time in each run, before and after. Neither side may be empty.
using Series = std::array<std::map<size_t, double>, 2>;

/// The x that a standard normal variable exceeds, on either side, with this probability.
double normal_bound(double probability);

/// The same for Student's t with so many degrees of freedom.
double student_bound(double probability, double freedom);

double mean_of(const Series::value_type& side);

enum class Judgement : uint8_t { kSlower, kFaster, kAdded, kRemoved, kUnclear, kSame };
inline constexpr std::array<std::string_view, 6> kJudgementNames = {"slower",  "faster",  "added",
                                                                    "removed", "unclear", "same"};

inline std::string_view name_of(Judgement verdict) {
  return kJudgementNames.at(static_cast<size_t>(verdict));
}

/// The time after over the time before.
struct Ratio {
  double value = 1;
  double low = 1;
  double high = 1;
  /// Whether it would be a sure change, if a busy host could not explain it. See busy_host.hpp.
  bool may_be_busy_host = false;

  [[nodiscard]] Judgement verdict() const;
};

/// What was timed, which says how much noise to expect.
enum class Timing : uint8_t { kDevice, kHost, kTransfer, kWall };

/// `peers` are other kernels of the same runs and device, which show how the machine drifted. The
/// interval is so wide that `tests` of them all hold their true ratios 19 times in 20.
Ratio test_ratio(const Series& own, std::span<const Series* const> peers, Timing timing,
                 size_t tests);

}  // namespace kerntap::tool
