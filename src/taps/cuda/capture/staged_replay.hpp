// Captures kernels inside a CUDA graph, by running one replay of the graph in stages.
//
// The driver can switch single nodes of an executable graph off. So the tap launches the graph with
// only the nodes in front of a chosen kernel, saves the memory, and launches it again with only
// that kernel. The program's own call then runs the nodes that are left. Each node runs exactly
// once, in an order that the graph allows.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "taps/cuda/capture/kernel_capture.hpp"
#include "taps/cuda/graphs/graph_plan.hpp"

namespace kerntap::cuda {

/// A kernel of a graph's replay that is to be captured.
struct ChosenNode {
  size_t index;  ///< Its place in the graph's plan.
  capture::Start start;
};

class StagedReplay {
 public:
  /// `expect_records` takes the id that CUPTI's records of each stage will have.
  StagedReplay(CUgraphExec graph, const std::vector<PlanNode>& plan, const Destination& destination,
               std::function<void(uint32_t)> expect_records);
  StagedReplay(const StagedReplay&) = delete;
  StagedReplay& operator=(const StagedReplay&) = delete;
  /// It switches all nodes on again, so it must last until the program's call has returned.
  ~StagedReplay();

  /// Captures the nodes, which must be in the plan's order. Afterwards only those nodes are on that
  /// have yet to run.
  void capture(std::vector<ChosenNode> chosen) noexcept;

  /// Whether a stage has ended the context. The program's call must then be held back, because
  /// without kerntap that call would have succeeded and a later one would have told of the fault.
  [[nodiscard]] bool has_faulted() const { return has_faulted_; }

 private:
  void capture_each(std::vector<ChosenNode>& chosen);
  const QuietDevice& run_up_to(size_t index);
  void require_stageable() const;
  /// Leaves exactly the nodes from `next_` to before `end` switched on.
  CUresult switch_on_until(size_t end);
  capture::End run_until(size_t end);

  CUgraphExec graph_;
  const std::vector<PlanNode>& plan_;
  Destination destination_;
  std::function<void(uint32_t)> expect_records_;
  std::unique_ptr<QuietDevice> quiet_;
  std::vector<bool> is_switched_off_;
  size_t next_ = 0;  ///< The nodes before this one have been launched.
  bool has_faulted_ = false;
};

}  // namespace kerntap::cuda
