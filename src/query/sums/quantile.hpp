// Quantiles of a list of numbers that is short enough to hold.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace kerntap::tool {

/// The value below which `share` of the values lie, interpolated. There must be some.
inline double quantile(std::vector<double> values, double share) {
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::ranges::nth_element(values, below);
  const double part = place - std::floor(place);
  return part > 0 ? std::lerp(*below, *std::min_element(below + 1, values.end()), part) : *below;
}

inline double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

}  // namespace kerntap::tool
