// Decides which phases of two traces are the same loop, and whether their steps are the same thing.
//
// Steps are found in each trace alone, so they need not be. If a loop is split into smaller tiles,
// each of its steps gets faster while the program gets slower.
#pragma once

#include <array>
#include <vector>

#include "features/diff/comparison.hpp"
#include "features/diff/runs/phase_runs.hpp"

namespace kerntap::tool {

/// Two runs have the same length if their numbers of steps are within this factor.
inline constexpr double kSameStepCounts = 1.02;

struct PhaseMatch {
  /// Places in each side's phases. The first side's main phase comes first.
  std::vector<std::array<size_t, 2>> pairs;
  NoSteps reason = NoSteps::kNone;  ///< Why there are no pairs, if that needs saying.
};

/// If `is_forced`, the main phases pair with each other where nothing else does.
PhaseMatch match_phases(const std::array<TraceSide, 2>& sides, bool is_forced);

}  // namespace kerntap::tool
