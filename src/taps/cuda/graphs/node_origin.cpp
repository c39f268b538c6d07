#include "taps/cuda/graphs/node_origin.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "record/recorder.h"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/capture/kept_graphs.hpp"
#include "taps/cuda/code/kernels.hpp"
#include "taps/cuda/contexts.hpp"
#include "taps/cuda/graphs/graph_plan.hpp"

namespace kerntap::cuda {
namespace {

/// The work that the thread's present call is capturing. Its stream is null if there is none.
struct Capture {
  CUstream stream;
  uint32_t label;
};
thread_local Capture capture{};

taps::HandleMap<NodeOrigin>& origins() {
  return taps::immortal<taps::HandleMap<NodeOrigin>>();
}

void set_origin(CUgraphNode node, const NodeOrigin& origin) {
  if (origin.work != 0 || origin.context != 0 || origin.label != 0) {
    origins().assign(taps::key_of(node), origin);
  } else {
    origins().take(taps::key_of(node));
  }
}

NodeOrigin origin_here(uint32_t label = 0) {
  return {kerntap_recorder_capture_work(), kerntap_recorder_current_context(), label};
}

/// A copy of a graph lists its nodes in the same order.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the program nests child graphs.
void copy_origins(CUgraph original, CUgraph copy) {
  const std::vector<CUgraphNode> from = nodes_of(original);
  const std::vector<CUgraphNode> to = nodes_of(copy);
  for (size_t index = 0; index < std::min(from.size(), to.size()); ++index) {
    set_origin(to[index], origin_of(from[index]));
    copy_origins(child_of(from[index]), child_of(to[index]));
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the same.
void forget_node(CUgraphNode node) {
  set_origin(node, {});
  for (CUgraphNode inner : nodes_of(child_of(node))) {
    forget_node(inner);
  }
}

CUgraphNode added_node(const Call& call) {
  return *call.parameters<const CUgraphNode*>();
}

void added(const Call& call) {
  set_origin(added_node(call), origin_here());
}

void added_child(const Call& call) {
  copy_origins(call.parameters<cuGraphAddChildGraphNode_params>().childGraph,
               child_of(added_node(call)));
}

/// The node's parameters are the call's parameter number `Index`.
template <size_t Index>
void added_any(const Call& call) {
  const AnyNodeParameters& node =
      *call.parameters<std::array<const AnyNodeParameters*, Index + 1>>()[Index];
  if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    copy_origins(node.child, child_of(added_node(call)));
  } else {
    added(call);
  }
}

void cloned(const Call& call) {
  const auto& [copy, original] = call.parameters<cuGraphClone_params>();
  copy_origins(original, *copy);
}

void destroying_graph(const Call& call) {
  std::ranges::for_each(nodes_of(call.parameters<CUgraph>()), forget_node);
  call.is_withheld = postpone_destruction(call.parameters<CUgraph>());
}

void destroying_node(const Call& call) {
  forget_node(call.parameters<CUgraphNode>());
  note_lost_node(call.parameters<CUgraphNode>());
}

}  // namespace

NodeOrigin origin_of(CUgraphNode node) {
  return origins().find(taps::key_of(node));
}

[[gnu::noinline]] void expect_captured_node(CUstream stream, const void* kernel) {
  capture = {.stream = stream};
  if (const kerntap_labeller* labeller = kerntap_recorder_labeller()) {
    const std::string symbol = symbol_of(kernel, ordinal_of(current_context()));
    capture.label = labeller->capture(stream, kernel != nullptr ? symbol.c_str() : nullptr);
  }
}

/// The new node is the one that the stream's next node would depend on.
[[gnu::noinline]] void note_captured_node(const Call& call) {
  const auto [stream, label] = std::exchange(capture, {});
  if (stream == nullptr || call.result != CUDA_SUCCESS) {
    return;
  }
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode* nodes = nullptr;
  const void* edges = nullptr;
  size_t count = 0;
  // The older version refuses a stream whose edges carry data.
  if (driver().capture_info_with_data(stream, &status, nullptr, nullptr, &nodes, &edges, &count) ==
      CUDA_ERROR_NOT_SUPPORTED) {
    driver().capture_info(stream, &status, nullptr, nullptr, &nodes, &count);
  }
  for (CUgraphNode node : std::span(nodes, count)) {
    set_origin(node, origin_here(label));
  }
}

void add_node_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(), {
                              on_success<added>("cuGraphAddKernelNode", true),
                              on_success<added>("cuGraphAddMemcpyNode"),
                              on_success<added>("cuGraphAddMemsetNode"),
                              on_success<added_child>("cuGraphAddChildGraphNode"),
                              on_success<added_any<4>>("cuGraphAddNode"),
                              on_success<added_any<5>>("cuGraphAddNode_v2"),
                              on_success<cloned>("cuGraphClone"),
                              {.name = "cuGraphDestroy", .enter = destroying_graph},
                              {.name = "cuGraphDestroyNode", .enter = destroying_node},
                          });
}

}  // namespace kerntap::cuda
