#include "taps/cuda/graphs/graph_plan.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <unordered_map>
#include <utility>

#include "taps/cuda/capture/description.hpp"
#include "taps/cuda/code/kernels.hpp"
#include "taps/cuda/code/loaded_code.hpp"
#include "taps/cuda/graphs/node_origin.hpp"
#include "taps/cuda/launches/transfers.hpp"

namespace kerntap::cuda {
namespace {

/// One graph's nodes in the driver's order, with their edges as indices.
struct Topology {
  std::vector<CUgraphNode> nodes;
  std::vector<std::vector<size_t>> before;
  std::vector<std::vector<size_t>> behind;
};

CUresult get_edges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  // Newer drivers let an edge carry 8 bytes of data. The function's first version refuses a graph
  // in which any edge does.
  std::vector<uint64_t> data(from != nullptr ? *count : 0);
  const CUresult status = driver().graph_edges_with_data(
      graph, from, to, from != nullptr ? data.data() : nullptr, count);
  return status != CUDA_ERROR_NOT_SUPPORTED ? status : driver().graph_edges(graph, from, to, count);
}

Topology read_topology(CUgraph graph) {
  Topology topology{.nodes = nodes_of(graph)};
  if (topology.nodes.empty()) {
    return topology;
  }
  topology.before.resize(topology.nodes.size());
  topology.behind.resize(topology.nodes.size());
  std::unordered_map<CUgraphNode, size_t> index_of;
  for (CUgraphNode node : topology.nodes) {
    index_of.emplace(node, index_of.size());
  }

  size_t edges = 0;
  get_edges(graph, nullptr, nullptr, &edges);
  std::vector<CUgraphNode> from(edges);
  std::vector<CUgraphNode> to(edges);
  if (edges > 0 && get_edges(graph, from.data(), to.data(), &edges) == CUDA_SUCCESS) {
    for (size_t edge = 0; edge < from.size(); ++edge) {
      topology.before[index_of[to[edge]]].push_back(index_of[from[edge]]);
      topology.behind[index_of[from[edge]]].push_back(index_of[to[edge]]);
    }
  }
  return topology;
}

/// Orders the nodes as they were created, as far as the edges allow, so that two graphs that were
/// built alike get the same order.
std::vector<size_t> dependency_order(const Topology& topology) {
  std::vector<size_t> unmet;
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (const auto& before : topology.before) {
    if (before.empty()) {
      ready.push(unmet.size());
    }
    unmet.push_back(before.size());
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const size_t next : topology.behind[order.back()]) {
      if (--unmet[next] == 0) {
        ready.push(next);
      }
    }
  }
  return order;
}

constexpr std::array kIdleNodes = {CU_GRAPH_NODE_TYPE_EMPTY, CU_GRAPH_NODE_TYPE_GRAPH,
                                   CU_GRAPH_NODE_TYPE_EVENT_RECORD, CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                                   CU_GRAPH_NODE_TYPE_MEM_FREE};

std::optional<SavedWork> save_node(CUgraphNode node, CUgraphNodeType type, uint32_t ordinal) {
  if (CUDA_KERNEL_NODE_PARAMS kernel{};
      type == CU_GRAPH_NODE_TYPE_KERNEL && driver().kernel_node(node, &kernel) == CUDA_SUCCESS) {
    return save_kernel_node(kernel, ordinal);
  }
  if (CUDA_MEMCPY3D copy{};
      type == CU_GRAPH_NODE_TYPE_MEMCPY && driver().memcpy_node(node, &copy) == CUDA_SUCCESS) {
    return SavedWork(describe_box_copy("memcpy node", copy));
  }
  if (CUDA_MEMSET_NODE_PARAMS fill{};
      type == CU_GRAPH_NODE_TYPE_MEMSET && driver().memset_node(node, &fill) == CUDA_SUCCESS) {
    return SavedWork(describe_fill("memset node", fill.elementSize * fill.width * fill.height));
  }
  return std::nullopt;
}

/// Appends a graph whose first nodes come after `entry`. Returns its last nodes.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the program nests child graphs.
std::vector<size_t> append_graph(std::vector<PlanNode>& plan, CUgraph graph, uint32_t ordinal,
                                 std::optional<size_t> entry) {
  const Topology topology = read_topology(graph);
  std::vector<size_t> end_of(topology.nodes.size());
  std::vector<size_t> last_nodes;
  for (const size_t index : dependency_order(topology)) {
    PlanNode node{.handle = topology.nodes[index], .number = index, .in_child = entry.has_value()};
    for (const size_t earlier : topology.before[index]) {
      node.after.push_back(end_of[earlier]);
    }
    if (node.after.empty() && entry) {
      node.after.push_back(*entry);
    }
    driver().node_type(node.handle, &node.type);
    node.work = save_node(node.handle, node.type, ordinal);
    node.unseen = !node.work && std::ranges::count(kIdleNodes, node.type) == 0;
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL && probes::is_capturing_on()) {
      node.attributes = attributes_of_node(node.handle);
    }
    node.origin = origin_of(node.handle);
    const size_t position = plan.size();
    plan.push_back(std::move(node));

    if (CUgraph child = child_of(topology.nodes[index])) {
      std::vector<size_t> ends = append_graph(plan, child, ordinal, position);
      plan[position].child_nodes = plan.size() - position - 1;
      if (!ends.empty()) {
        plan.push_back({.after = std::move(ends), .in_child = true});
      }
    }
    end_of[index] = plan.size() - 1;
    if (topology.behind[index].empty()) {
      last_nodes.push_back(end_of[index]);
    }
  }
  return last_nodes;
}

}  // namespace

SavedWork::SavedWork(const Work& work) : work_(work) {
  const Arguments& given = work.arguments;
  for (size_t index = 0; index < given.slots.size() && given.bytes(index) != nullptr; ++index) {
    const auto [offset, size] = given.slots[index];
    argument_bytes_.resize(std::max(argument_bytes_.size(), offset + size));
    std::copy_n(static_cast<const char*>(given.bytes(index)), size,
                argument_bytes_.data() + offset);
  }
  work_.arguments = {.slots = given.slots, .packed = argument_bytes_};
}

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  size_t count = 0;
  if (graph == nullptr || driver().graph_nodes(graph, nullptr, &count) != CUDA_SUCCESS ||
      count == 0) {
    return {};
  }
  std::vector<CUgraphNode> nodes(count);
  driver().graph_nodes(graph, nodes.data(), &count);
  return nodes;
}

CUgraph child_of(CUgraphNode node) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  CUgraph child = nullptr;
  if (driver().node_type(node, &type) == CUDA_SUCCESS && type == CU_GRAPH_NODE_TYPE_GRAPH) {
    driver().child_graph(node, &child);
  }
  return child;
}

std::vector<PlanNode> plan_graph(CUgraph graph, uint32_t ordinal) {
  std::vector<PlanNode> plan;
  append_graph(plan, graph, ordinal, std::nullopt);
  return plan;
}

std::optional<SavedWork> save_kernel_node(const CUDA_KERNEL_NODE_PARAMS& node, uint32_t ordinal) {
  // The driver may give both handles, of which the program has seen only the CUkernel.
  const void* function = node.func == nullptr || code_of(node.kern).image != 0
                             ? static_cast<const void*>(node.kern)
                             : node.func;
  const Work work =
      describe_kernel(kernel_call(node, function, node.kernelParams, node.extra), ordinal);
  if (work.symbol->empty()) {
    return std::nullopt;
  }
  return SavedWork(work);
}

}  // namespace kerntap::cuda
