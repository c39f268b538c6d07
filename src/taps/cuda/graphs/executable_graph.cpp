#include "taps/cuda/graphs/executable_graph.hpp"

#include <algorithm>
#include <utility>

#include "format/hashing.hpp"
#include "taps/cuda/host_calls.hpp"

namespace kerntap::cuda {

ExecutableGraph::ExecutableGraph(uint64_t number, std::vector<PlanNode> plan,
                                 const std::unordered_map<CUgraphNode, uint64_t>& node_ids)
    : number_(number), plan_(std::move(plan)), identified_(plan_.size()) {
  has_unseen_work_ = plan_.empty() || std::ranges::any_of(plan_, &PlanNode::unseen);
  for (size_t index = 0; index < plan_.size(); ++index) {
    const PlanNode& node = plan_[index];
    by_handle_.emplace(node.handle, index);
    // The driver renumbers the nodes of child graphs after it has reported their ids.
    if (const auto id = node_ids.find(node.handle); id != node_ids.end() && !node.in_child) {
      by_node_id_.emplace(id->second, index);
      identified_[index] = true;
    }
  }
}

/// The labeller writes a span for each label, so it is asked even about nodes that are left out.
void ExecutableGraph::describe_nodes(const taps::FactList& common) {
  const kerntap_labeller* labeller = kerntap_recorder_labeller();
  auto& [launches, facts, arguments, candidates, version, has_labels, dumps] = nodes_;
  launches.clear();
  facts.clear();
  arguments.clear();
  candidates.clear();
  has_labels = dumps = false;
  for (size_t index = 0; index < plan_.size(); ++index) {
    const PlanNode& node = plan_[index];
    if (!node.work || node.is_disabled) {
      continue;
    }
    const Work& work = node.work->work();
    taps::FactList own = work.facts;
    if (node.origin.work != 0) {
      own.add(KERNTAP_FACT_CAPTURED_WORK, node.origin.work);
    }
    if (kerntap_label label{}; labeller != nullptr && node.origin.label != 0) {
      labeller->replay(node.origin.label, &label);
      own.add(label);
      has_labels = true;
    }
    dumps = dumps || work.dump_port != 0;
    if (layout_->places[index] == ReplayLayout::kLeftOut) {
      continue;
    }
    if (probes::is_open(work.candidate)) {
      candidates.emplace_back(work.candidate, index);
    }
    facts.insert(facts.end(), own.data(), own.data() + own.size());
    facts.insert(facts.end(), common.data(), common.data() + common.size());
    for (size_t argument = 0; argument < work.arguments.slots.size(); ++argument) {
      arguments.push_back(work.arguments[argument]);
    }
    const std::vector<uint64_t>& distances = layout_->launches[launches.size()].distances;
    launches.push_back({.kernel = work.kernel,
                        .fact_count = own.size() + common.size(),
                        .arg_count = work.arguments.slots.size(),
                        .deps = distances.data(),
                        .dep_count = distances.size(),
                        .context = node.origin.context});
  }
  // The lists have their final addresses only now.
  const kerntap_fact* next_fact = facts.data();
  const kerntap_arg* next_argument = arguments.data();
  for (kerntap_launch& launch : launches) {
    launch.facts = std::exchange(next_fact, next_fact + launch.fact_count);
    launch.args = std::exchange(next_argument, next_argument + launch.arg_count);
  }
}

ExecutableGraph::Replay ExecutableGraph::replay(const Destination& destination) {
  const std::vector<uint64_t> awaited = destination.awaited();
  taps::FactList common;
  destination.add_facts(common);
  common.add(KERNTAP_FACT_GRAPH, number_);
  const std::scoped_lock lock(mutex_);
  if (!layout_) {
    layout_ = std::make_shared<ReplayLayout>(plan_);
    ++changes_;
  }
  changes_ += nodes_.has_labels ? 1 : 0;  // Each replay numbers its collectives anew.
  uint64_t version = format::mix(0, changes_);
  for (const kerntap_fact& fact : std::span(common.data(), common.size())) {
    version = format::mix(format::mix(version, fact.key), fact.value);
  }
  if (version != nodes_.version) {
    nodes_.version = 0;  // In case there is no memory for them.
    describe_nodes(common);
    nodes_.version = version;
  }
  const kerntap_replay whole{.version = version,
                             .nodes = nodes_.launches.data(),
                             .node_count = nodes_.launches.size(),
                             .host_ns = HostCall::of_thread().issue_to(destination.stream),
                             .deps = awaited.data(),
                             .dep_count = awaited.size()};
  if (layout_->filtered + layout_->lost > 0 && kerntap_recorder_takes_launches() != 0) {
    kerntap_recorder_count(KERNTAP_COUNTER_FILTERED, layout_->filtered);
    kerntap_recorder_count(KERNTAP_COUNTER_LOST_LAUNCHES, layout_->lost);
  }
  return {.layout = layout_,
          .first_launch = whole.node_count > 0 ? kerntap_recorder_replay(&whole) : 0,
          .dumps = nodes_.dumps};
}

std::vector<probes::Launch> ExecutableGraph::launches_for_probes(const Replay& replay) {
  std::vector<probes::Launch> launches;
  const std::scoped_lock lock(mutex_);
  for (size_t index = 0; index < plan_.size(); ++index) {
    const auto details = [this, index] {
      const std::scoped_lock later(mutex_);
      const std::optional<SavedWork>& saved = plan_[index].work;
      return saved ? saved->work().details() : probes::LaunchDetails();
    };
    const size_t place = replay.layout->places[index];
    if (const auto& saved = plan_[index].work; saved && place != ReplayLayout::kIdle) {
      launches.push_back({.id = replay.launch_at(place),
                          .dump_port = saved->work().dump_port,
                          .details = details});
    }
  }
  return launches;
}

std::vector<ChosenNode> ExecutableGraph::choose_for_capture(const Replay& replay) {
  std::vector<ChosenNode> chosen;
  const std::scoped_lock lock(mutex_);
  std::erase_if(nodes_.candidates, [](const auto& one) { return !one.first->is_open(); });
  for (const auto& [candidate, index] : nodes_.candidates) {
    if (auto start = candidate->count(replay.launch_at(replay.layout->places[index]),
                                      plan_[index].origin.context)) {
      chosen.push_back({index, std::move(*start)});
    }
  }
  return chosen;
}

std::optional<uint64_t> ExecutableGraph::match(Replay& replay, const NodeRecord& record) {
  const std::scoped_lock lock(mutex_);
  replay.is_matched.resize(plan_.size());
  auto known = by_node_id_.find(record.node_id);
  if (known == by_node_id_.end()) {
    const std::optional<size_t> index = identify(replay, record);
    if (!index) {
      return std::nullopt;
    }
    identified_[*index] = true;
    known = by_node_id_.emplace(record.node_id, *index).first;
  }
  const size_t place = replay.layout->places[known->second];
  if (place == ReplayLayout::kIdle || replay.is_matched[known->second]) {
    return std::nullopt;
  }
  replay.is_matched[known->second] = true;
  ++replay.matched;
  return replay.launch_at(place);
}

/// The low half of an id is usually the node's number in its graph. Failing that, the record is
/// taken to be of the first node with its name. The driver runs some copies and fills as kernels.
std::optional<size_t> ExecutableGraph::identify(const Replay& replay,
                                                const NodeRecord& record) const {
  std::optional<size_t> first_named;
  const bool has_children = std::ranges::any_of(plan_, &PlanNode::in_child);
  for (size_t index = 0; index < plan_.size(); ++index) {
    const PlanNode& node = plan_[index];
    if (identified_[index] || replay.layout->places[index] == ReplayLayout::kIdle || !node.work) {
      continue;
    }
    const std::string* symbol = node.work->work().symbol;
    const bool has_name = symbol != nullptr ? record.symbol != nullptr && *symbol == record.symbol
                                            : record.symbol == nullptr;
    if (has_children ? has_name
                     : node.number == static_cast<uint32_t>(record.node_id) &&
                           (has_name || symbol == nullptr)) {
      return index;
    }
    first_named = !first_named && has_name ? index : first_named;
  }
  return first_named;
}

void ExecutableGraph::replace_work(PlanNode& node, std::optional<SavedWork> work) {
  const size_t before = ReplayLayout::kind_of(node);
  node.work = std::move(work);
  ++changes_;
  if (ReplayLayout::kind_of(node) != before) {
    layout_.reset();
  }
}

void ExecutableGraph::set_work(CUgraphNode node, std::optional<SavedWork> work) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_handle_.find(node); found != by_handle_.end()) {
    has_unseen_work_ = has_unseen_work_ || !work;
    replace_work(plan_[found->second], std::move(work));
  }
}

void ExecutableGraph::set_enabled(CUgraphNode node, bool enabled) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_handle_.find(node); found != by_handle_.end()) {
    plan_[found->second].is_disabled = !enabled;
    layout_.reset();
  }
}

void ExecutableGraph::update(CUgraphNode node, std::vector<PlanNode> plan) {
  const std::scoped_lock lock(mutex_);
  size_t first = 0;
  size_t count = plan_.size();
  if (node != nullptr) {
    const auto found = by_handle_.find(node);
    if (found == by_handle_.end()) {
      return;
    }
    first = found->second + 1;
    count = plan_[found->second].child_nodes;
  }
  // If the two do not line up, the nodes lose their work and are recorded from CUPTI's records.
  has_unseen_work_ = has_unseen_work_ || plan.size() != count;
  for (size_t index = 0; index < count; ++index) {
    PlanNode& own = plan_[first + index];
    replace_work(own, plan.size() == count ? std::move(plan[index].work) : std::nullopt);
    own.origin = plan.size() == count ? plan[index].origin : NodeOrigin();
    if (plan.size() == count) {
      own.attributes = std::move(plan[index].attributes);
    }
  }
}

}  // namespace kerntap::cuda
