#include "taps/cuda/capture/staged_replay.hpp"

#include <algorithm>
#include <array>

#include "taps/common/survive.hpp"
#include "taps/cuda/capture/kept_graphs.hpp"
#include "taps/cuda/capture/own_calls.hpp"

namespace kerntap::cuda {
namespace {

using capture::End;
using probes::Refused;

constexpr std::array kSwitchableNodes = {CU_GRAPH_NODE_TYPE_KERNEL, CU_GRAPH_NODE_TYPE_MEMCPY,
                                         CU_GRAPH_NODE_TYPE_MEMSET};

/// These cannot be switched off, but it does no harm that they run in every stage.
constexpr std::array kRepeatableNodes = {CU_GRAPH_NODE_TYPE_EMPTY, CU_GRAPH_NODE_TYPE_GRAPH,
                                         CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                         CU_GRAPH_NODE_TYPE_WAIT_EVENT};

bool is_switchable(const PlanNode& node) {
  return std::ranges::count(kSwitchableNodes, node.type) > 0;
}

}  // namespace

StagedReplay::StagedReplay(CUgraphExec graph, const std::vector<PlanNode>& plan,
                           const Destination& destination,
                           std::function<void(uint32_t)> expect_records)
    : graph_(graph),
      plan_(plan),
      destination_(destination),
      expect_records_(std::move(expect_records)),
      is_switched_off_(plan.size()) {}

StagedReplay::~StagedReplay() {
  next_ = 0;
  switch_on_until(plan_.size());
}

void StagedReplay::capture(std::vector<ChosenNode> chosen) noexcept {
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] { capture_each(chosen); });
  switch_on_until(plan_.size());
}

void StagedReplay::capture_each(std::vector<ChosenNode>& chosen) {
  for (ChosenNode& one : chosen) {
    const PlanNode& node = plan_[one.index];
    if (!node.work) {
      continue;
    }
    Work work = node.work->work();
    work.attributes = node.attributes;
    if (node.origin.label != 0) {
      work.facts.add(KERNTAP_FACT_COLLECTIVE_GROUP, node.origin.label);
    }
    KernelCapture kernel(std::move(one.start));
    if (kernel.begin(work, KernelCapture::Origin::kGraph,
                     [&]() -> const QuietDevice& { return run_up_to(one.index); })) {
      kernel.finish(run_until(one.index + 1));
    }
  }
}

void StagedReplay::require_stageable() const {
  for (const PlanNode& node : plan_) {
    if (!is_switchable(node) && std::ranges::count(kRepeatableNodes, node.type) == 0) {
      throw Refused(
          "its graph has a node that cannot be held back, such as a host function, an allocation "
          "or a condition; capture the kernel outside the graph");
    }
  }
  if (!has_original_nodes(graph_)) {
    throw Refused("the program has removed nodes from its graph since instantiating it");
  }
  if (destination_.stream == nullptr) {
    throw Refused("its stream is invalid, or its device has faulted");
  }
}

const QuietDevice& StagedReplay::run_up_to(size_t index) {
  if (!quiet_) {
    require_stageable();
    quiet_ = std::make_unique<QuietDevice>(destination_.stream->context(), destination_.handle);
  }
  probes::require_earlier_work_finished(run_until(index));
  require_success("cuGraphNodeSetEnabled", switch_on_until(index + 1));
  return *quiet_;
}

CUresult StagedReplay::switch_on_until(size_t end) {
  CUresult result = CUDA_SUCCESS;
  for (size_t index = 0; index < plan_.size(); ++index) {
    const PlanNode& node = plan_[index];
    const bool is_off = index < next_ || index >= end;
    if (!is_switchable(node) || node.is_disabled || is_off == is_switched_off_[index]) {
      continue;
    }
    const CUresult status = driver().enable_node(graph_, node.handle, is_off ? 0 : 1);
    if (status == CUDA_SUCCESS) {
      is_switched_off_[index] = is_off;
    } else {
      result = status;
    }
  }
  return result;
}

End StagedReplay::run_until(size_t end) {
  if (!quiet_) {
    return {};
  }
  if (next_ < end && !has_faulted_) {
    const OwnCalls own(quiet_->context(), expect_records_);
    CUresult status = switch_on_until(end);
    status = status == CUDA_SUCCESS ? driver().launch_graph(graph_, destination_.handle) : status;
    if (status != CUDA_SUCCESS) {
      return {.kind = End::Kind::kUnsaved,
              .detail = std::string("running a part of its graph gave ") + error_name(status)};
    }
    next_ = end;
  }
  End ending = quiet_->wait_for_stream();
  has_faulted_ = next_ > 0 && ending.kind == End::Kind::kFailed;
  return ending;
}

}  // namespace kerntap::cuda
