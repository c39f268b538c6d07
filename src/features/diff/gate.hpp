// Decides whether `diff --fail-over` fails. docs/diff.md gives the rules.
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
struct GateResult {
  // What is surely slower, and matters to the whole.
  std::vector<NamedTotal> totals;
  std::vector<const DiffRow*> kernels;  ///< At most one row of each kernel.

  /// Whether rows that were left out could hide a regression, and the kernels where that is known.
  bool is_undecided = false;
  std::vector<const DiffRow*> uncompared;

  [[nodiscard]] bool fails() const { return !totals.empty() || !kernels.empty(); }
};

/// Looks for what is slower by more than `percent`.
GateResult apply_gate(const Diff& diff, double percent);

}  // namespace kerntap::tool
