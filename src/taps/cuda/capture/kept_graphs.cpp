#include "taps/cuda/capture/kept_graphs.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_set>

#include "taps/common/survive.hpp"
#include "taps/cuda/catching/entry_points.hpp"

namespace kerntap::cuda {
namespace {

struct KeptGraph {
  CUgraph graph;
  std::unordered_set<CUgraphNode> nodes;
  bool is_destroyed = false;  ///< Whether the program has asked for that.
  bool has_lost_nodes = false;
};

struct KeptGraphs {
  std::mutex mutex;
  std::map<CUgraphExec, KeptGraph> by_executable;
};

/// The call may replace the graph inside a node.
void changing_node(const Call& call) {
  auto* node = call.parameters<CUgraphNode>();
  if (child_of(node) != nullptr) {
    note_lost_node(node);
  }
}

}  // namespace

bool postpone_destruction(CUgraph graph) {
  auto& kept = taps::immortal<KeptGraphs>();
  const std::scoped_lock lock(kept.mutex);
  bool is_kept = false;
  for (auto& [executable, one] : kept.by_executable) {
    if (one.graph == graph) {
      is_kept = one.is_destroyed = true;
    }
  }
  return is_kept;
}

void note_lost_node(CUgraphNode node) {
  auto& kept = taps::immortal<KeptGraphs>();
  const std::scoped_lock lock(kept.mutex);
  for (auto& [executable, one] : kept.by_executable) {
    one.has_lost_nodes = one.has_lost_nodes || one.nodes.contains(node);
  }
}

void keep_graph(CUgraphExec executable, CUgraph graph, const std::vector<PlanNode>& plan) {
  // Only an entry point can hold a call back.
  if (!has_entry_points()) {
    return;
  }
  KeptGraph one{.graph = graph};
  for (const PlanNode& node : plan) {
    one.nodes.insert(node.handle);
  }
  auto& kept = taps::immortal<KeptGraphs>();
  const std::scoped_lock lock(kept.mutex);
  kept.by_executable.insert_or_assign(executable, std::move(one));
}

void release_graph(CUgraphExec executable) {
  auto& kept = taps::immortal<KeptGraphs>();
  std::unique_lock lock(kept.mutex);
  const auto released = kept.by_executable.extract(executable);
  const bool is_last = released && std::ranges::none_of(kept.by_executable, [&](const auto& other) {
                         return other.second.graph == released.mapped().graph;
                       });
  lock.unlock();
  if (is_last && released.mapped().is_destroyed) {
    driver().destroy_graph(released.mapped().graph);
  }
}

bool has_original_nodes(CUgraphExec executable) {
  auto& kept = taps::immortal<KeptGraphs>();
  const std::scoped_lock lock(kept.mutex);
  const auto found = kept.by_executable.find(executable);
  return found != kept.by_executable.end() && !found->second.has_lost_nodes;
}

void add_kept_graph_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(), {{.name = "cuGraphChildGraphNodeSetParams", .enter = changing_node},
                           {.name = "cuGraphNodeSetParams", .enter = changing_node}});
}

}  // namespace kerntap::cuda
