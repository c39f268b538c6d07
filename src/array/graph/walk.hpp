// Traverses the lazy graph without recursion, since a tree may be far deeper than the stack.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "array/graph/node.hpp"

namespace kerntap::fusion {

/// The operands whose `height` is not negative, and then nulls. In this order, few values or
/// buffers wait for the others.
template <typename Height>
std::array<Node*, 3> tallest_first(const Node& node, Height height) {
  std::array<Node*, 3> sorted{};
  for (size_t count = 0; Node* operand : node.inputs()) {
    if (const int own = height(*operand); own >= 0) {
      size_t place = count++;
      for (; place > 0 && height(*sorted[place - 1]) < own; --place) {
        sorted[place] = sorted[place - 1];
      }
      sorted[place] = operand;
    }
  }
  return sorted;
}

/// Passes over a context's graph, each in time linear in its nodes, and with no recursion.
class Walk {
 public:
  /// From here on no node counts as visited.
  void begin_pass() { ++pass_; }

  [[nodiscard]] bool has_visited(const Node& node) const { return node.visit.pass == pass_; }

  /// True if it is the node's first visit.
  bool mark(Node& node) const { return std::exchange(node.visit.pass, pass_) != pass_; }

  /// Calls `leave` for each node that this pass has not visited, after those that `below` gives for
  /// it. Nulls among those are skipped.
  template <typename Below, typename Leave>
  void post_order(Node& root, Below below, Leave leave) {
    stack_.clear();
    stack_.emplace_back().node = &root;
    while (!stack_.empty()) {
      Node* const node = stack_.back().node;
      const bool is_leaving = stack_.back().is_leaving;
      if (!is_leaving && mark(*node)) {
        if (node->arity == 0) {
          stack_.pop_back();
          leave(*node);
          continue;
        }
        stack_.back().is_leaving = true;
        const auto& operands = below(*node);
        for (size_t index = std::size(operands); index-- > 0;) {
          if (operands[index] != nullptr && !has_visited(*operands[index])) {
            stack_.emplace_back().node = operands[index];
          }
        }
        continue;
      }
      stack_.pop_back();
      if (is_leaving) {
        leave(*node);
      }
    }
  }

 private:
  struct Frame {
    Node* node;
    bool is_leaving;
  };

  uint64_t pass_ = 0;
  std::vector<Frame> stack_;
};

}  // namespace kerntap::fusion
