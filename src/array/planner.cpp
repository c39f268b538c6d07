#include "array/planner.hpp"

#include <algorithm>
#include <iterator>

#include "array/job.hpp"

namespace kerntap::fusion {
namespace {

/// Every parameter counts as a word, so padding cannot take a kernel past the limit.
constexpr size_t kWordBytes = 8;

/// The counts that a kernel takes beside its sizes.
constexpr size_t kFixedWords = 8;

/// A view has a pointer, an offset and its strides.
size_t input_bytes(const Node& input, bool is_plain, size_t rank) {
  if (input.role == Node::Role::kConstant) {
    return kWordBytes * parts_of(input.dtype);
  }
  return kWordBytes * (is_plain ? 1 : 2 + rank);
}

/// `domain` has the shape that the kernel visits.
size_t input_bytes(const Node& input, const Node& domain) {
  return input_bytes(input, is_dense(input, domain.size), domain.shape.size());
}

bool computes(const Node& node) {
  return node.arity > 0 && node.role != Node::Role::kView;
}

void measure_in_kernel(Node& node) {
  node.kernel_height = 1;
  for (const Node* operand : node.inputs()) {
    node.kernel_height =
        std::max(node.kernel_height, is_fused(*operand) ? operand->kernel_height + 1 : 0);
  }
}

/// The largest go first, so that none finds a broadcast input where its plan had a subtree.
bool goes_before(const Node* a, const Node* b) {
  return a->size != b->size ? a->size > b->size
                            : std::ranges::lexicographical_compare(a->shape, b->shape);
}

void make_result(Node& node, kerntap_cut cut) {
  node.is_result = true;
  node.cut = cut;
}

}  // namespace

void Planner::plan(std::span<Node* const> roots, int max_height, kerntap_cut cut) {
  max_height_ = max_height;
  roots_.clear();
  results_.clear();
  ends_.clear();
  walk_.begin_pass();
  for (Node* root : roots) {
    Node* holder = root->role == Node::Role::kView ? root->operands[0] : root;
    if (!holder->buffer && walk_.mark(*holder)) {
      roots_.push_back(holder);
    }
  }
  const bool all_fit = survey();
  // A cut turns a node into one more input for the trees that were measured before it.
  while (!all_fit && cut_what_is_too_large()) {
  }
  for (Node* root : roots_) {
    root->cut = cut;
  }
  for (Node* node : order_) {
    if (node->is_result) {
      results_.push_back(node);
      ends_.push_back(results_.size());
    }
  }
  group_roots(all_fit);
}

bool Planner::fits(const Load& load, size_t rank) const {
  return load.operations <= kMostOperations &&
         load.parameter_bytes + (kWordBytes * (kFixedWords + rank)) <= parameter_bytes_;
}

bool Planner::survey() {
  order_.clear();
  walk_.begin_pass();
  Load load{.parameter_bytes = kWordBytes * roots_.size()};
  size_t arrays = 0;
  size_t rank = 0;
  int height = 0;
  const auto leave = [&](Node& node) {
    node.visit.number = static_cast<uint32_t>(order_.size());
    order_.push_back(&node);
    node.is_result = false;
    rank = std::max(rank, node.shape.size());
    if (computes(node)) {
      measure_in_kernel(node);
      height = std::max(height, node.kernel_height);
      ++load.operations;
    } else if (node.role == Node::Role::kConstant) {
      load.parameter_bytes += input_bytes(node, true, 0);
    } else {
      ++arrays;
    }
    Node& needed = node.role == Node::Role::kView ? *node.operands[0] : node;
    if (computes(needed) && (&needed != &node || node.role == Node::Role::kReduction)) {
      make_result(needed, KERNTAP_CUT_EVAL);
      arrays += 2;  // It is an output, and then an input.
    }
  };
  for (Node* root : roots_) {
    walk_.post_order(*root, [](const Node& node) { return node.inputs(); }, leave);
  }
  load.parameter_bytes += arrays * kWordBytes * (2 + rank);
  return height <= max_height_ && fits(load, rank);
}

/// True if it cut anything.
bool Planner::cut_what_is_too_large() {
  std::vector<Members> members(order_.size());
  std::vector<uint32_t> users(order_.size());
  for (const Node* node : order_) {
    for (const Node* operand : node->inputs()) {
      ++users[operand->visit.number];
    }
  }
  bool has_cut = false;
  for (Node* node : order_) {
    while (computes(*node) && cut_operands(*node, members)) {
      has_cut = true;
    }
    for (const Node* operand : node->inputs()) {
      if (--users[operand->visit.number] == 0) {
        members[operand->visit.number] = Members();
      }
    }
  }
  return has_cut;
}

/// Finds the nodes of the kernel that would end at this one. If they are too much, it cuts off the
/// tallest operand, and returns true.
bool Planner::cut_operands(Node& node, std::vector<Members>& members) {
  Members all;
  Node* tallest = nullptr;
  for (Node* operand : node.inputs()) {
    const uint32_t& place = operand->visit.number;
    const auto more =
        is_fused(*operand) ? std::span<const uint32_t>(members[place]) : std::span(&place, 1);
    Members joined;
    joined.reserve(all.size() + more.size() + 1);
    std::ranges::set_union(all, more, std::back_inserter(joined));
    all = std::move(joined);
    if (is_fused(*operand) &&
        (tallest == nullptr || operand->kernel_height > tallest->kernel_height)) {
      tallest = operand;
    }
  }
  const Node& domain = node.role == Node::Role::kReduction ? *node.operands[0] : node;
  Load load{.operations = 1, .parameter_bytes = kWordBytes};
  for (const uint32_t place : all) {
    const Node& member = *order_[place];
    load.operations += is_fused(member) ? 1 : 0;
    load.parameter_bytes += is_fused(member) ? 0 : input_bytes(member, domain);
  }
  measure_in_kernel(node);
  const bool is_too_long = node.kernel_height > max_height_ || load.operations > kMostOperations;
  if (tallest != nullptr && (is_too_long || !fits(load, domain.shape.size()))) {
    make_result(*tallest, is_too_long ? KERNTAP_CUT_LENGTH : KERNTAP_CUT_PARAMETERS);
    return true;
  }
  all.push_back(node.visit.number);
  members[node.visit.number] = std::move(all);
  return false;
}

/// Adds what this pass has not yet seen of it.
void Planner::add_tree(Load& load, Node& root) {
  load.parameter_bytes += kWordBytes;
  const auto below = [](const Node& node) {
    return node.inputs().first(is_fused(node) ? node.arity : 0);
  };
  walk_.post_order(root, below, [&](const Node& node) {
    load.operations += is_fused(node) ? 1 : 0;
    load.parameter_bytes += is_fused(node) ? 0 : input_bytes(node, root);
  });
}

void Planner::group_roots(bool all_fit) {
  std::erase_if(roots_, [](const Node* root) { return root->is_result; });
  if (roots_.size() > 1) {
    std::ranges::stable_sort(roots_, goes_before);
  }
  Load load;
  const auto takes = [&](Node& root) {
    if (!all_fit) {
      add_tree(load, root);
    }
    return fits(load, root.shape.size());
  };
  Node* first = nullptr;  // Of the kernel that is being filled.
  for (Node* root : roots_) {
    const bool may_join = first != nullptr && first->shape == root->shape;
    if (!may_join || !takes(*root)) {
      if (may_join) {
        first->cut =
            load.operations > kMostOperations ? KERNTAP_CUT_LENGTH : KERNTAP_CUT_PARAMETERS;
      }
      first = root;
      ends_.push_back(0);
      load = {};
      walk_.begin_pass();
      takes(*root);
    }
    results_.push_back(root);
    ends_.back() = results_.size();
  }
}

}  // namespace kerntap::fusion
