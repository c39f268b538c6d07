// The part of Writer that writes a graph's nodes once, and each of its replays as one record.
#include <span>
#include <unordered_map>
#include <utility>

#include "format/records.hpp"
#include "record/launches/writer.hpp"

namespace kerntap::record {
namespace {

void count_replay(LaunchCounter& counter, GraphSlots::Graph& graph, const kerntap_replay& replay,
                  uint32_t context) {
  if (graph.counts.empty() || graph.counted_context != context) {
    std::unordered_map<format::CountCell*, uint64_t> counts;
    for (const kerntap_launch& node : std::span(replay.nodes, replay.node_count)) {
      ++counts[&counter.cell_of(node.kernel, node.context != 0 ? node.context : context)];
    }
    graph.counts.assign(counts.begin(), counts.end());
    graph.counted_context = context;
  }
  for (const auto& [cell, count] : graph.counts) {
    cell->calls += count;
  }
}

}  // namespace

uint64_t Writer::replay(const kerntap_replay& replay, uint32_t context) {
  const size_t bytes =
      kMarkBytes + replay.node_count + (replay.dep_count * format::kMaxVarintBytes);
  const Reference needed{format::RecordKind::kContext, context};
  // The nodes and the replay must lie in one run. If a new one begins among them, the second
  // attempt keeps it from ending. Only a full disk can end it all the same.
  GraphSlots::Graph* graph = nullptr;
  for (int attempt = 0; attempt < 3 && graph == nullptr; ++attempt) {
    holds_run_ = attempt > 0;
    if ((graphs_.find(replay.version) != nullptr || define_graph(replay)) &&
        state_entries({&needed, 1}, {}, bytes)) {
      graph = graphs_.find(replay.version);
    }
  }
  holds_run_ = false;
  if (graph == nullptr) {
    return 0;
  }
  const auto first = static_cast<int64_t>(launch_ids_.next(replay.node_count));
  scratch_.clear();
  for (const uint64_t dependency : std::span(replay.deps, replay.dep_count)) {
    scratch_.add(format::DependencyItem{first - static_cast<int64_t>(dependency)});
  }
  zeros_.resize(std::max(zeros_.size(), replay.node_count));
  issues_.append(format::ReplayRecord{.time_delta = advance_time(replay.host_ns),
                                      .id_gap = advance(issues_.bases().id, first) - 1,
                                      .graph = graph->slot,
                                      .context = context,
                                      .dependencies = scratch_.bytes(),
                                      .nodes = {zeros_.data(), replay.node_count}});
  issues_.bases().id += static_cast<int64_t>(replay.node_count) - 1;
  issues_.count_issues(static_cast<uint64_t>(first), replay.node_count);
  if (counter_) {
    count_replay(*counter_, *graph, replay, context);
  }
  return static_cast<uint64_t>(first);
}

bool Writer::define_graph(const kerntap_replay& replay) {
  const uint64_t run = runs_;
  uint64_t begins_graph = graphs_.next_slot(replay.node_count) + uint64_t{1};
  for (const kerntap_launch& node : std::span(replay.nodes, replay.node_count)) {
    LaunchSlots::Choice choice;
    if (!prepare(node, kMarkBytes + (node.dep_count * format::kMaxVarintBytes), choice) ||
        run != runs_) {
      return false;
    }
    scratch_.clear();
    for (const uint64_t distance : std::span(node.deps, node.dep_count)) {
      scratch_.add(format::DependencyItem{static_cast<int64_t>(distance)});
    }
    LastUse& last = *choice.last_use;
    issues_.append(format::GraphNodeRecord{
        .slot_gap = advance(issues_.bases().slot, choice.arguments + int64_t{1}) - 1,
        .description = unless_same(last.description, choice.description),
        .context = unless_same(last.context, node.context),
        .dependencies = scratch_.bytes(),
        .begins_graph = std::exchange(begins_graph, 0)});
  }
  graphs_.add(replay.version, replay.node_count);
  return true;
}

}  // namespace kerntap::record
