// The driver functions that instantiate, change and replay graphs.
#include "taps/cuda/graphs/graphs.hpp"

#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "taps/common/handle_map.hpp"
#include "taps/common/host_calls.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/capture/kept_graphs.hpp"
#include "taps/cuda/contexts.hpp"
#include "taps/cuda/devices.hpp"
#include "taps/cuda/graphs/node_origin.hpp"
#include "taps/cuda/launches/probing.hpp"
#include "taps/cuda/streams/unseen.hpp"

namespace kerntap::cuda {
namespace {

using NodeIds = std::unordered_map<CUgraphNode, uint64_t>;

/// Past this many replays that still lack records, the oldest is given up.
constexpr size_t kMaxOpenReplays = size_t{1} << 16;

struct OpenReplay {
  std::shared_ptr<ExecutableGraph> graph;
  ExecutableGraph::Replay replay;
  PendingLaunch common;
};

struct Graphs {
  std::atomic<uint64_t> count = 0;
  taps::HandleMap<std::shared_ptr<ExecutableGraph>> by_handle;
  std::mutex mutex;
  std::map<uint32_t, OpenReplay> replays;
};

/// A replay between its call's two handlers.
struct ReplayInCall {
  Destination destination;
  OpenReplay open;
  std::unique_ptr<StagedReplay> staged;  ///< Null unless it has a kernel that is captured.
};

/// The first parameters of the functions that change one node of an executable graph.
template <typename Value>
struct NodeChange {
  CUgraphExec graph;
  CUgraphNode node;
  Value value;
};

/// Set while this thread is inside cuGraphInstantiate.
thread_local NodeIds* cloned_nodes = nullptr;

/// The graph that is the call's first parameter, if the call succeeded.
std::shared_ptr<ExecutableGraph> changed_graph(const Call& call) {
  return call.result == CUDA_SUCCESS
             ? taps::immortal<Graphs>().by_handle.find(taps::key_of(call.parameters<CUgraphExec>()))
             : nullptr;
}

void begin_instantiating(const Call& /*call*/) {
  delete std::exchange(cloned_nodes, new NodeIds);
}

/// Every variant begins with the same two parameters.
void finish_instantiating(const Call& call) {
  const std::unique_ptr<NodeIds> node_ids(std::exchange(cloned_nodes, nullptr));
  if (node_ids && call.result == CUDA_SUCCESS) {
    const auto& given = call.parameters<cuGraphInstantiateWithFlags_params>();
    auto& graphs = taps::immortal<Graphs>();
    const auto graph = std::make_shared<ExecutableGraph>(
        ++graphs.count, plan_graph(given.hGraph, ordinal_of(current_context())), *node_ids);
    graphs.by_handle.assign(taps::key_of(*given.phGraphExec), graph);
    if (probes::is_capturing_on()) {
      keep_graph(*given.phGraphExec, given.hGraph, graph->plan());
    }
  }
}

template <typename Parameters>
void finish_instantiating_with_flags(const Call& call) {
  finish_instantiating(call);
  if (call.result != CUDA_SUCCESS) {
    return;
  }
  const auto& given = call.parameters<Parameters>();
  uint64_t flags = 0;
  if constexpr (requires { given.flags; }) {
    flags = given.flags;
  } else {
    flags = given.instantiateParams->flags;
  }
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) {
    note_device_launches("a graph that it instantiated for that");
  }
}

void destroy(const Call& call) {
  taps::immortal<Graphs>().by_handle.take(taps::key_of(call.parameters<CUgraphExec>()));
}

void destroyed(const Call& call) {
  if (call.result == CUDA_SUCCESS) {
    release_graph(call.parameters<CUgraphExec>());
  }
}

void update(const Call& call) {
  if (const auto graph = changed_graph(call)) {
    CUgraph source = call.parameters<cuGraphExecUpdate_v2_params>().hGraph;
    graph->update(nullptr, plan_graph(source, ordinal_of(current_context())));
  }
}

void set_child(const Call& call) {
  if (const auto graph = changed_graph(call)) {
    const auto& change = call.parameters<NodeChange<CUgraph>>();
    graph->update(change.node, plan_graph(change.value, ordinal_of(current_context())));
  }
}

/// The first version of the kernel's parameters is the front of the second.
template <typename Parameters>
void set_kernel(const Call& call) {
  if (const auto graph = changed_graph(call)) {
    const auto& change = call.parameters<NodeChange<const Parameters*>>();
    CUDA_KERNEL_NODE_PARAMS kernel{};
    std::memcpy(&kernel, change.value, sizeof(Parameters));
    graph->set_work(change.node, save_kernel_node(kernel, ordinal_of(current_context())));
  }
}

/// A copy or a fill keeps its earlier size here. If it is timed, CUPTI's record corrects that.
void set_any_node(const Call& call) {
  if (const auto graph = changed_graph(call)) {
    const auto& change = call.parameters<NodeChange<const AnyNodeParameters*>>();
    if (change.value->type == CU_GRAPH_NODE_TYPE_KERNEL) {
      graph->set_work(change.node,
                      save_kernel_node(change.value->kernel, ordinal_of(current_context())));
    } else if (change.value->type == CU_GRAPH_NODE_TYPE_GRAPH) {
      graph->update(change.node, plan_graph(change.value->child, ordinal_of(current_context())));
    }
  }
}

void set_enabled(const Call& call) {
  if (const auto graph = changed_graph(call)) {
    const auto& change = call.parameters<NodeChange<unsigned>>();
    graph->set_enabled(change.node, change.value != 0);
  }
}

void expect_records_of(const ReplayInCall& launching, uint32_t correlation) {
  if (launching.open.replay.unmatched() == 0) {
    return;
  }
  OpenReplay open = launching.open;
  open.common = launching.destination.pending();
  open.common.dumps = open.replay.dumps;
  open.replay.first_launch = launching.destination.is_timed ? open.replay.first_launch : 0;
  auto& graphs = taps::immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  if (graphs.replays.size() == kMaxOpenReplays) {
    // Its records are written as launches of their own if they come after all.
    graphs.replays.erase(graphs.replays.begin());
  }
  graphs.replays.insert_or_assign(correlation, std::move(open));
}

void capture_chosen_nodes(const Call& call, ReplayInCall& launching) {
  std::vector<ChosenNode> chosen = launching.open.graph->choose_for_capture(launching.open.replay);
  if (chosen.empty()) {
    return;
  }
  const int64_t begin_ns = kerntap_recorder_now_ns();
  launching.staged = std::make_unique<StagedReplay>(
      call.parameters<CUgraphExec>(), launching.open.graph->plan(), launching.destination,
      [&launching](uint32_t correlation) { expect_records_of(launching, correlation); });
  launching.staged->capture(std::move(chosen));
  call.is_withheld = launching.staged->has_faulted();
  taps::note_overhead(KERNTAP_BACKEND_CUDA, taps::kCaptureOverhead, begin_ns);
}

void begin_replay(const Call& call) {
  const auto& given = call.parameters<cuGraphLaunch_params>();
  auto graph = taps::immortal<Graphs>().by_handle.find(taps::key_of(given.hGraph));
  const auto destination = graph ? Destination::of(call, given.hStream) : std::nullopt;
  if (!destination) {
    kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK, graph ? 0 : 1);
    return;
  }
  if (graph->has_unseen_work() && destination->stream != nullptr) {
    destination->stream->add_unseen_work();
  }
  ExecutableGraph::Replay replay = graph->replay(*destination);
  if (replay.unmatched() == 0 && graph->has_unseen_work()) {
    kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK, 1);
  }
  if (probes::any_on()) {
    begin_probing(*destination, graph->launches_for_probes(replay));
  }
  auto* launching =
      new ReplayInCall{.destination = *destination,
                       .open = {.graph = std::move(graph), .replay = std::move(replay)}};
  call.carried = taps::key_of(launching);
  if (probes::is_capturing_on()) {
    capture_chosen_nodes(call, *launching);
  }
  destination->enter(launching->open.replay.recorded());
}

void expect_replay_records(const Call& call) {
  if (const auto* launching = reinterpret_cast<const ReplayInCall*>(call.carried)) {
    expect_records_of(*launching, call.correlation);
  }
}

void finish_replay(const Call& call) {
  const std::unique_ptr<ReplayInCall> launching(reinterpret_cast<ReplayInCall*>(call.carried));
  if (!launching) {
    note_captured_node(call);
    return;
  }
  const ExecutableGraph::Replay& replay = launching->open.replay;
  std::vector<uint64_t> last;
  if (call.result == CUDA_SUCCESS) {
    for (const size_t place : replay.layout->last_places) {
      last.push_back(replay.launch_at(place));
    }
    launching->destination.leave(last, replay.recorded());
    return;
  }
  launching->destination.leave({}, 0);
  for (size_t place = 0; place < replay.recorded(); ++place) {
    write_failure(replay.launch_at(place), call);
  }
  if (!call.met_fault) {
    auto& graphs = taps::immortal<Graphs>();
    const std::scoped_lock lock(graphs.mutex);
    graphs.replays.erase(call.correlation);
  }
}

}  // namespace

void note_cloned_node(const CUpti_GraphData& data) {
  if (uint64_t id = 0;
      cloned_nodes != nullptr && cupti().cuptiGetGraphNodeId(data.node, &id) == CUPTI_SUCCESS) {
    cloned_nodes->emplace(data.originalNode, id);
  }
}

std::optional<PendingLaunch> take_graph_launch(uint32_t correlation, const NodeRecord& record) {
  auto& graphs = taps::immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  const auto found = graphs.replays.find(correlation);
  if (found == graphs.replays.end()) {
    return std::nullopt;
  }
  OpenReplay& open = found->second;
  const std::optional<uint64_t> launch = open.graph->match(open.replay, record);
  if (!launch) {
    return std::nullopt;
  }
  PendingLaunch pending = open.common;
  pending.launch = *launch;
  if (open.replay.unmatched() == 0) {
    graphs.replays.erase(found);
  }
  return pending;
}

void add_graph_calls(std::vector<CallRow>& rows) {
  const auto instantiating = [](const char* name, void (*finish)(const Call&)) {
    return CallRow{.name = name, .enter = begin_instantiating, .exit = finish};
  };
  rows.insert(
      rows.end(),
      {
          instantiating("cuGraphInstantiate", finish_instantiating),
          instantiating("cuGraphInstantiate_v2", finish_instantiating),
          instantiating("cuGraphInstantiateWithFlags",
                        finish_instantiating_with_flags<cuGraphInstantiateWithFlags_params>),
          instantiating("cuGraphInstantiateWithParams",
                        finish_instantiating_with_flags<cuGraphInstantiateWithParams_params>),
          {.name = "cuGraphLaunch",
           .enter = begin_replay,
           .exit = finish_replay,
           .expect_records = expect_replay_records},
          {.name = "cuGraphExecDestroy", .enter = destroy, .exit = destroyed},
          {.name = "cuGraphExecUpdate", .exit = update},
          {.name = "cuGraphExecUpdate_v2", .exit = update},
          {.name = "cuGraphExecKernelNodeSetParams",
           .exit = set_kernel<CUDA_KERNEL_NODE_PARAMS_v1>},
          {.name = "cuGraphExecKernelNodeSetParams_v2",
           .exit = set_kernel<CUDA_KERNEL_NODE_PARAMS>},
          {.name = "cuGraphExecChildGraphNodeSetParams", .exit = set_child},
          {.name = "cuGraphExecNodeSetParams", .exit = set_any_node},
          {.name = "cuGraphNodeSetEnabled", .exit = set_enabled},
      });
}

}  // namespace kerntap::cuda
