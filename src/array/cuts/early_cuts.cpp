// The cuts that are made while a tree is built, which keep its size and its memory bounded.
#include <algorithm>

#include "array/context.hpp"

namespace kerntap::fusion {
namespace {

/// From this share on, the memory manager counts as being under pressure.
constexpr double kHighPressure = 0.5;

int height_of(const Node* node) {
  return node->height.load(std::memory_order_relaxed);
}

Node& tallest_operand(const Node& node) {
  return **std::ranges::max_element(node.inputs(), {}, height_of);
}

/// Only an operation that joins a tree to more arrays makes it hold more.
bool gathers_memory(const Node& node) {
  return std::ranges::count_if(node.inputs(), [](const Node* operand) {
           return operand->role != Node::Role::kConstant;
         }) > 1;
}

}  // namespace

void Context::admit(Node& node) {
  device_.check_own();
  const int limit = max_jit_length(device_.info.backend);
  const int below = height_of(&tallest_operand(node));
  const double pressure = below > 0 && gathers_memory(node) ? device_.allocator.pressure() : 0;
  if (below < limit && pressure < kHighPressure) [[likely]] {
    node.height.store(below + 1, std::memory_order_relaxed);
    heavy_trees_.consider(node);
    return;
  }
  const auto held = lock();
  while (height_of(&tallest_operand(node)) >= limit && refresh_height(node) > limit) {
    store(with_shared_parts(tallest_operand(node).holder()).nodes, KERNTAP_CUT_LENGTH);
  }
  if (pressure >= kHighPressure) {
    cut_operand_for_memory(node);
  }
  node.height = height_of(&tallest_operand(node)) + 1;
  heavy_trees_.consider(node);
}

/// The parts that other trees share are stored too. Otherwise each of those trees would compute the
/// same history again, and keep its inputs alive.
Context::Cut Context::with_shared_parts(Node& node) {
  std::vector<Node*> parts;
  walk_.begin_pass();
  walk_.post_order(
      node, [](const Node& one) { return one.inputs(); },
      [&](Node& one) {
        one.visit.number = 0;
        for (Node* operand : one.inputs()) {
          ++operand->visit.number;
        }
        if (one.arity > 0 && one.role == Node::Role::kOperation && one.shape == node.shape &&
            &one != &node) {
          parts.push_back(&one);
        }
      });
  std::erase_if(parts, [](const Node* part) { return part->visit.number == part->uses(); });
  std::vector<Array> kept;
  std::ranges::transform(parts, std::back_inserter(kept), [](Node* part) { return share(*part); });
  parts.push_back(&node);
  return {std::move(parts), std::move(kept)};
}

int Context::measure(Node& node) {
  const auto held = lock();
  return refresh_height(node);
}

int Context::refresh_height(Node& node) {
  walk_.begin_pass();
  walk_.post_order(
      node, [](const Node& one) { return one.inputs(); },
      [](Node& one) {
        const int own = one.role == Node::Role::kView ? 0 : 1;
        one.height.store(one.arity > 0 ? height_of(&tallest_operand(one)) + own : 0,
                         std::memory_order_relaxed);
      });
  return height_of(&node);
}

}  // namespace kerntap::fusion
