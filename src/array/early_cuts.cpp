// The cuts that are made while a tree is built, which keep its size and its memory bounded.
#include <algorithm>

#include "array/context.hpp"
#include "compute/buffer_state.hpp"

namespace kerntap::fusion {
namespace {

/// From here on the memory manager counts as under pressure.
constexpr double kHighPressure = 0.5;

/// Under pressure each operation searches its tree, so the search has an end.
constexpr size_t kMostSearched = 4096;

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
    return;
  }
  const auto held = lock();
  cut_operands(node, limit, pressure);
  node.height = height_of(&tallest_operand(node)) + 1;
}

void Context::cut_operands(Node& node, int limit, double pressure) {
  while (height_of(&tallest_operand(node)) >= limit && refresh_height(node) > limit) {
    cut_off(tallest_operand(node).holder(), KERNTAP_CUT_LENGTH);
  }
  if (pressure < kHighPressure) {
    return;
  }
  // Much is half of what is in use, or more than is left.
  const double much = std::min(static_cast<double>(device_.allocator.buffer_bytes()) / 2,
                               device_.allocator.room_bytes());
  const auto lazy_height = [](const Node& operand) { return height_of(&operand) - 1; };
  for (Node* operand : tallest_first(node, lazy_height)) {
    const size_t held = operand != nullptr ? bytes_held_for_trees(operand->holder()) : 0;
    if (held > 0 && static_cast<double>(held) >= much && held > operand->holder().bytes()) {
      cut_off(operand->holder(), KERNTAP_CUT_MEMORY);
      return;
    }
  }
}

/// The parts that other trees share are stored along, or each of those would compute the same
/// history again, and hold on to its inputs.
void Context::cut_off(Node& node, kerntap_cut cut) {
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
  std::vector<Array> kept;  // Another thread may drop the other trees meanwhile.
  std::ranges::transform(parts, std::back_inserter(kept), [](Node* part) { return share(*part); });
  parts.push_back(&node);
  store(parts, cut);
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

/// Buffers that the user still has would stay anyway. Those that other trees hold too go when those
/// are cut in their turn.
size_t Context::bytes_held_for_trees(Node& node) {
  walk_.begin_pass();
  size_t bytes = 0;
  std::vector<const Node*> found = {&node};
  for (size_t next = 0; next < std::min(found.size(), kMostSearched); ++next) {
    for (Node* operand : found[next]->inputs()) {
      if (walk_.mark(*operand) &&
          (operand->handles() == 0 || operand->role == Node::Role::kOperation)) {
        found.push_back(operand);
        bytes += operand->handles() == 0 && operand->buffer.use_count() == 1 ? operand->bytes() : 0;
      }
    }
  }
  return bytes;
}

}  // namespace kerntap::fusion
