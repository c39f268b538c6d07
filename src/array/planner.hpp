#pragma once

#include <span>
#include <vector>

#include "array/walk.hpp"

namespace kerntap::fusion {

/// Whether the kernel that needs its values computes them itself.
inline bool is_fused(const Node& node) {
  return node.role == Node::Role::kOperation && !node.buffer && !node.is_result;
}

/// Cuts a graph into kernels that keep within the limits.
class Planner {
 public:
  Planner(Walk& walk, size_t parameter_bytes) : walk_(walk), parameter_bytes_(parameter_bytes) {}

  /// Plans the kernels that store `roots`. `cut` is why those are wanted.
  void plan(std::span<Node* const> roots, int max_height, kerntap_cut cut);

  [[nodiscard]] size_t kernels() const { return ends_.size(); }

  /// What one of them stores. Each needs only those before it.
  [[nodiscard]] std::span<Node* const> results(size_t kernel) const {
    const size_t first = kernel > 0 ? ends_[kernel - 1] : 0;
    return std::span(results_).subspan(first, ends_[kernel] - first);
  }

 private:
  /// What a kernel takes, at most.
  struct Load {
    size_t operations = 0;
    size_t parameter_bytes = 0;
  };
  using Members = std::vector<uint32_t>;  ///< Places in `order_`, ascending.

  /// Fills `order_`, and says whether all of it is sure to fit one kernel.
  bool survey();
  bool cut_what_is_too_large();
  bool cut_operands(Node& node, std::vector<Members>& members);
  void group_roots(bool all_fit);
  void add_tree(Load& load, Node& root);
  [[nodiscard]] bool fits(const Load& load, size_t rank) const;

  Walk& walk_;
  size_t parameter_bytes_;
  int max_height_ = 0;
  std::vector<Node*> roots_;
  std::vector<Node*> order_;  ///< Each node after its operands.
  std::vector<Node*> results_;
  std::vector<size_t> ends_;
};

}  // namespace kerntap::fusion
