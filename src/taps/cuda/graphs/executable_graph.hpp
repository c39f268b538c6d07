// Writes the launches of each replay of a CUDA graph, and matches CUPTI's records to them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "probes/probe.hpp"
#include "taps/cuda/capture/staged_replay.hpp"
#include "taps/cuda/graphs/graph_plan.hpp"
#include "taps/cuda/graphs/replay_layout.hpp"
#include "taps/cuda/launches/issue.hpp"

namespace kerntap::cuda {

/// What CUPTI's record says of the node that ran.
struct NodeRecord {
  uint64_t node_id;
  const char* symbol;  ///< Null for a copy or a fill.
};

/// An instantiated graph: what each replay launches, and which node each of CUPTI's records is for.
class ExecutableGraph {
 public:
  /// One launch of the whole graph, kept so that CUPTI's records can be matched to its nodes.
  struct Replay {
    std::shared_ptr<const ReplayLayout> layout;
    uint64_t first_launch = 0;  ///< It is 0 if its launches were not recorded.
    bool dumps = false;         ///< Whether any of its kernels may dump values.

    /// Whether each node has received its record from CUPTI, and how many have.
    std::vector<bool> is_matched;
    size_t matched = 0;

    /// The id of the launch at a place, or 0.
    [[nodiscard]] uint64_t launch_at(size_t place) const {
      return first_launch != 0 && place < ReplayLayout::kLeftOut ? first_launch + place : 0;
    }
    [[nodiscard]] size_t recorded() const {
      return first_launch != 0 ? layout->launches.size() : 0;
    }
    [[nodiscard]] size_t unmatched() const {
      return layout->launches.size() + layout->filtered + layout->lost - matched;
    }
  };

  /// `node_ids` maps the graph's nodes to the ids that CUPTI gave their instantiated copies. It is
  /// empty if CUPTI was not in use then.
  ExecutableGraph(uint64_t number, std::vector<PlanNode> plan,
                  const std::unordered_map<CUgraphNode, uint64_t>& node_ids);

  /// Whether a replay may run or wait for more than its launches show.
  [[nodiscard]] bool has_unseen_work() const { return has_unseen_work_; }

  /// Writes a launch for each enabled node that has work.
  Replay replay(const Destination& destination);

  /// The launches of a replay that has just been written. They must not outlive this object.
  std::vector<probes::Launch> launches_for_probes(const Replay& replay);

  /// Counts the launches of a replay that has just been written, and returns those to capture.
  std::vector<ChosenNode> choose_for_capture(const Replay& replay);

  /// The nodes. The program must not change the graph while it launches it, so this is safe to
  /// read during that call.
  [[nodiscard]] const std::vector<PlanNode>& plan() const { return plan_; }

  /// The id of the launch that a record is for, or 0 if that was not recorded. It returns nothing
  /// if the record is of no node that the replay still waits for.
  std::optional<uint64_t> match(Replay& replay, const NodeRecord& record);

  void set_work(CUgraphNode node, std::optional<SavedWork> work);
  void set_enabled(CUgraphNode node, bool enabled);

  /// Replaces the nodes' work by that of `plan`. It must have the same topology as the child graph
  /// `node`, or as the whole graph if `node` is null.
  void update(CUgraphNode node, std::vector<PlanNode> plan);

 private:
  /// The launches as the recorder takes them, with the memory that they point into.
  struct Nodes {
    std::vector<kerntap_launch> launches;
    std::vector<kerntap_fact> facts;
    std::vector<kerntap_arg> arguments;
    /// The kernels that may be captured, and their places in the plan.
    std::vector<std::pair<probes::Candidate*, size_t>> candidates;
    uint64_t version = 0;
    bool has_labels = false;
    bool dumps = false;
  };

  /// `common` are the facts that all launches of the replay have.
  void describe_nodes(const taps::FactList& common);
  void replace_work(PlanNode& node, std::optional<SavedWork> work);
  [[nodiscard]] std::optional<size_t> identify(const Replay& replay,
                                               const NodeRecord& record) const;

  uint64_t number_;
  std::atomic<bool> has_unseen_work_ = false;
  std::mutex mutex_;
  std::vector<PlanNode> plan_;
  uint64_t changes_ = 0;                        ///< How often its launches have changed.
  std::shared_ptr<const ReplayLayout> layout_;  ///< It is null when it has to be made again.
  Nodes nodes_;
  std::vector<bool> identified_;
  std::unordered_map<CUgraphNode, size_t> by_handle_;
  std::unordered_map<uint64_t, size_t> by_node_id_;
};

}  // namespace kerntap::cuda
