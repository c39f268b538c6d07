// Which of a graph's nodes a replay records, and how their launches depend on each other.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "taps/cuda/graphs/graph_plan.hpp"

namespace kerntap::cuda {

/// A launch's place is its id less that of the replay's first launch.
struct ReplayLayout {
  static constexpr size_t kIdle = SIZE_MAX;         ///< The node runs nothing.
  static constexpr size_t kLeftOut = SIZE_MAX - 1;  ///< It runs, but is not recorded.

  struct Launch {
    size_t node;
    std::vector<uint64_t> distances;  ///< As the `deps` of a node in kerntap_replay.
  };

  explicit ReplayLayout(std::span<const PlanNode> plan);

  /// kIdle or kLeftOut for a node that has no launch, and otherwise 0.
  static size_t kind_of(const PlanNode& node);

  std::vector<size_t> places;  ///< By node.
  std::vector<Launch> launches;
  std::vector<size_t> last_places;  ///< Those of the launches that no other one waits for.
  size_t filtered = 0;              ///< How many nodes --only leaves out.
  size_t lost = 0;                  ///< How many have a kernel that could not be recorded.
};

}  // namespace kerntap::cuda
