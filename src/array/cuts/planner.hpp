// Decides where a lazy graph is cut into kernels when it is evaluated.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "array/graph/walk.hpp"

namespace kerntap::fusion {

/// Whether the kernel that needs its values computes them itself.
inline bool is_fused(const Node& node) {
  return node.role == Node::Role::kOperation && !node.buffer && !node.is_result;
}

inline std::array<Node*, 3> fused_operands(const Node& node) {
  return tallest_first(
      node, [](const Node& operand) { return is_fused(operand) ? operand.kernel_height : -1; });
}

inline void measure_in_kernel(Node& node) {
  node.kernel_height = 1;
  for (const Node* operand : node.inputs()) {
    node.kernel_height =
        std::max(node.kernel_height, is_fused(*operand) ? operand->kernel_height + 1 : 0);
  }
}

/// Cuts a graph into kernels that keep within the limits.
class Planner {
 public:
  Planner(Walk& walk, compute::DeviceState& device);

  /// Plans the kernels that store `roots`. `cut` is why those are wanted. It leaves no node marked
  /// as a result, since each becomes an input only once its kernel is built.
  void plan(std::span<Node* const> roots, int max_height, kerntap_cut cut);

  [[nodiscard]] size_t kernels() const { return ends_.size(); }

  /// The nodes that one of the kernels stores. Each kernel needs only those before it.
  [[nodiscard]] std::span<Node* const> results(size_t kernel) const {
    const size_t first = kernel > 0 ? ends_[kernel - 1] : 0;
    return std::span(results_).subspan(first, ends_[kernel] - first);
  }

 private:
  /// What a kernel takes, at most.
  struct KernelLoad {
    size_t operations = 0;
    size_t parameter_bytes = 0;
    size_t waiting_inputs = 0;  ///< Those that the plan has yet to store.
    double waiting_bytes = 0;

    /// `domain` has the shape that the kernel visits.
    void add(const Node& member, const Node& domain);
  };
  using Members = std::vector<uint32_t>;  ///< Places in `order_`, ascending.

  bool is_plain(Node& node, KernelLoad& load) const;
  void survey();
  void note(Node& node, KernelLoad& load);
  void keep_repeated_work();
  void count_uses(std::span<Node* const> results);
  void cut_what_is_too_large();
  bool cut_operands(Node& node, std::vector<Members>& members);
  void place_results();
  void place_roots();
  bool takes(KernelLoad& load, Node& root);
  [[nodiscard]] bool fits(const KernelLoad& load, size_t rank) const;

  Walk& walk_;
  compute::DeviceState& device_;
  size_t parameter_bytes_;

  int max_height_ = 0;
  double room_bytes_ = 0;
  bool all_fit_ = false;  ///< Whether the whole graph is within the limits of one kernel.
  bool may_repeat_ = false;
  std::vector<Node*> roots_;
  std::vector<Node*> order_;  ///< Each node after its operands.
  std::vector<uint32_t> users_;
  std::vector<Node*> results_;
  std::vector<size_t> ends_;
};

}  // namespace kerntap::fusion
