// What makes `diff --fail-over` fail.
#pragma once

#include <string_view>
#include <vector>

#include "features/diff/comparison.hpp"

namespace kerntap::tool {

/// A total of the whole program, by the name that people read.
struct NamedTotal {
  std::string_view name;
  const TotalChange* change;
};
std::array<NamedTotal, 4> totals_of(const Diff& diff);

/// It points into its Diff.
struct Regressions {
  std::vector<NamedTotal> totals;
  std::vector<const DiffRow*> kernels;  ///< At most one row of each kernel.

  [[nodiscard]] bool any() const { return !totals.empty() || !kernels.empty(); }
};

/// All that is surely slower by more than `percent`, and matters to the whole.
Regressions find_regressions(const Diff& diff, double percent);

}  // namespace kerntap::tool
