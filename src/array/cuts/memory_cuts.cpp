// The cuts that free memory. A lazy array keeps its inputs alive, also those that the program has
// dropped, and they are freed only once the array is stored.
#include <algorithm>

#include "array/context.hpp"
#include "compute/memory/buffer_state.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap::fusion {
namespace {

/// Under pressure every operation searches its tree, so the search must be bounded.
constexpr size_t kMostSearched = 4096;

bool is_reduction(const Node& node) {
  return node.role == Node::Role::kReduction;
}

bool is_lazy_array_of_user(const Node& node) {
  return node.handles() > 0 && node.holder().arity > 0;
}

}  // namespace

/// This leaves out the buffers that the user still has, which would stay anyway. Those that other
/// trees also hold are freed when those trees are cut in their turn.
Context::HeldBytes Context::bytes_held_by(Node& node) {
  walk_.begin_pass();
  HeldBytes held;
  std::vector<const Node*> found = {&node};
  for (size_t next = 0; next < std::min(found.size(), kMostSearched); ++next) {
    for (Node* operand : found[next]->inputs()) {
      const bool is_dropped = operand->handles() == 0;
      const size_t bytes = is_dropped && operand->buffer.use_count() == 1 ? operand->bytes() : 0;
      held.own_share += bytes / operand->uses();
      if (walk_.mark(*operand) && (is_dropped || operand->role == Node::Role::kOperation)) {
        found.push_back(operand);
        held.all += bytes;
      }
    }
  }
  return held;
}

void Context::cut_operand_for_memory(Node& node) {
  // A tree holds much if that is half of the memory in use, or more than is left.
  const double much = std::min(static_cast<double>(device_.allocator.buffer_bytes()) / 2,
                               device_.allocator.room_bytes());
  const auto lazy_height = [](const Node& operand) {
    return operand.height.load(std::memory_order_relaxed) - 1;
  };
  for (Node* operand : tallest_first(node, lazy_height)) {
    const size_t held = operand != nullptr ? bytes_held_by(operand->holder()).all : 0;
    if (held > 0 && static_cast<double>(held) >= much && held > operand->holder().bytes()) {
      store(with_shared_parts(operand->holder()).nodes, KERNTAP_CUT_MEMORY);
      return;
    }
  }
}

/// Reductions go first. Each would be a kernel of its own in any case, and needs little room.
void Context::cut_heavy_trees() {
  for (const auto test : {is_reduction, is_lazy_array_of_user}) {
    for (Array& listed : heavy_trees_.select(test)) {
      const Array tree = std::move(listed);
      Node& node = tree.node().holder();
      if (bytes_held_by(node).own_share <= node.bytes()) {
        continue;
      }
      try {
        launch(with_shared_parts(node).nodes, KERNTAP_CUT_MEMORY);
        device_.allocator.note_reclaimed();
      } catch (const ComputeError&) {  // NOLINT(bugprone-empty-catch)
        // The array stays lazy. If the cause lasts, it is thrown when the array is evaluated.
      }
    }
  }
}

void Context::reclaim() {
  // A kernel must not take the lock, since the thread that has it may be waiting for that kernel.
  if (!compute::QueueState::is_inside_any()) {
    const auto held = lock();
    cut_heavy_trees();
  }
}

}  // namespace kerntap::fusion
