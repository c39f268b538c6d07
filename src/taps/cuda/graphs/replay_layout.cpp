#include "taps/cuda/graphs/replay_layout.hpp"

#include <algorithm>

namespace kerntap::cuda {
namespace {

/// Stands for all that the replay as a whole waits for.
constexpr size_t kBeforeReplay = SIZE_MAX;

using Places = std::vector<size_t>;

/// `ends` has, for each node, its own launch or else those that it waits for.
Places gather(const std::vector<size_t>& nodes, const std::vector<Places>& ends) {
  Places found;
  for (const size_t node : nodes) {
    found.insert(found.end(), ends[node].begin(), ends[node].end());
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace

size_t ReplayLayout::kind_of(const PlanNode& node) {
  if (!node.work || node.is_disabled) {
    return kIdle;
  }
  const uint32_t kernel = node.work->work().kernel;
  return kernel == 0 || kernel == KERNTAP_FILTERED_KERNEL ? kLeftOut : 0;
}

ReplayLayout::ReplayLayout(std::span<const PlanNode> plan) {
  std::vector<Places> ends;
  std::vector<bool> is_awaited(plan.size());
  for (const PlanNode& node : plan) {
    for (const size_t earlier : node.after) {
      is_awaited[earlier] = true;
    }
    ends.push_back(node.after.empty() ? Places{kBeforeReplay} : gather(node.after, ends));
    places.push_back(kind_of(node));
    if (const std::optional<SavedWork>& saved = node.work; saved && places.back() == kLeftOut) {
      const bool is_lost = saved->work().kernel == 0;
      lost += is_lost ? 1 : 0;
      filtered += is_lost ? 0 : 1;
    } else if (places.back() != kIdle) {
      const size_t place = places.back() = launches.size();
      Launch& launch = launches.emplace_back(Launch{.node = places.size() - 1});
      for (const size_t awaited : std::exchange(ends.back(), {place})) {
        launch.distances.push_back(awaited == kBeforeReplay ? 0 : place - awaited);
      }
    }
  }
  std::vector<size_t> last_nodes;
  for (size_t index = 0; index < plan.size(); ++index) {
    if (!is_awaited[index]) {
      last_nodes.push_back(index);
    }
  }
  last_places = gather(last_nodes, ends);
  std::erase(last_places, kBeforeReplay);
}

}  // namespace kerntap::cuda
