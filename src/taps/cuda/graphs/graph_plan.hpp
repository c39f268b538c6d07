// Reads a CUDA graph's nodes and edges from the driver, and keeps a copy of them. The program may
// change or destroy the graph once it has instantiated it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "taps/cuda/api.hpp"
#include "taps/cuda/graphs/node_origin.hpp"
#include "taps/cuda/launches/work.hpp"

namespace kerntap::cuda {

/// Work that keeps its own copy of the arguments.
class SavedWork {
 public:
  explicit SavedWork(const Work& work);
  SavedWork(const SavedWork&) = delete;
  SavedWork& operator=(const SavedWork&) = delete;
  SavedWork(SavedWork&&) = default;
  SavedWork& operator=(SavedWork&&) = default;
  ~SavedWork() = default;

  [[nodiscard]] const Work& work() const { return work_; }

 private:
  Work work_;
  std::vector<char> argument_bytes_;
};

/// A node of a graph. One without work, such as a host call, only passes dependencies on.
struct PlanNode {
  CUgraphNode handle = nullptr;
  size_t number = 0;  ///< Its place among the nodes of its own graph, as the driver lists them.
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  std::optional<SavedWork> work;
  std::vector<CUlaunchAttribute> attributes;  ///< Only a process that captures launches has them.
  NodeOrigin origin;
  std::vector<size_t> after;
  /// For a child graph: how many of the following nodes are inside it.
  size_t child_nodes = 0;
  bool in_child = false;
  bool is_disabled = false;
  /// Whether the node is not a launch, but can still fault or hold up other nodes.
  bool unseen = false;
};

/// The front of CUgraphNodeParams, which the headers of CUDA 12.0 and 12.1 lack.
struct AnyNodeParameters {
  CUgraphNodeType type;
  std::array<int, 3> reserved;
  union {
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUgraph child;
  };
};

/// A graph's own nodes, in the order in which they were made. A null graph has none.
std::vector<CUgraphNode> nodes_of(CUgraph graph);

/// The graph inside a node, or null if it is no child graph.
CUgraph child_of(CUgraphNode node);

/// A graph's nodes, each after those it depends on, with child graphs spelled out.
std::vector<PlanNode> plan_graph(CUgraph graph, uint32_t ordinal);

/// The work of a kernel node, or nothing if the driver does not give the kernel's name.
std::optional<SavedWork> save_kernel_node(const CUDA_KERNEL_NODE_PARAMS& node, uint32_t ordinal);

}  // namespace kerntap::cuda
