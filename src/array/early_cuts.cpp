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
    store(std::array{&tallest_operand(node)}, KERNTAP_CUT_LENGTH);
  }
  if (pressure < kHighPressure) {
    return;
  }
  // Much is half of what is in use, or more than is left.
  const auto in_use = static_cast<double>(device_.allocator.buffer_bytes());
  const double much = std::min(in_use / 2, in_use * (1 - pressure) / pressure);
  std::array<Node*, 3> operands = node.operands;
  std::ranges::stable_sort(operands, std::greater(), [](const Node* operand) {
    return operand != nullptr ? height_of(operand) : 0;
  });
  for (Node* operand : std::span(operands).first(node.arity)) {
    Node& holder = operand->role == Node::Role::kView ? *operand->operands[0] : *operand;
    const auto freed = static_cast<double>(bytes_held_alone(holder));
    if (freed >= much && freed > static_cast<double>(holder.size * facts_of(holder.dtype).bytes)) {
      store(std::array{&holder}, KERNTAP_CUT_MEMORY);
      return;
    }
  }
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

/// What storing it would free. Buffers that the user or another tree holds too would stay.
size_t Context::bytes_held_alone(Node& node) {
  walk_.begin_pass();
  size_t bytes = 0;
  std::vector<const Node*> doomed = {&node};
  for (size_t next = 0; next < std::min(doomed.size(), kMostSearched); ++next) {
    for (Node* operand : doomed[next]->inputs()) {
      operand->visit.number = walk_.mark(*operand) ? 1 : operand->visit.number + 1;
      if (operand->visit.number == operand->references) {
        doomed.push_back(operand);
        bytes += operand->buffer.use_count() == 1 ? operand->buffer->bytes() : 0;
      }
    }
  }
  return bytes;
}

}  // namespace kerntap::fusion
