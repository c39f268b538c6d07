// Remembers where each node of the autograd graph was made, which is in its forward operator.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace kerntap::pytorch {

/// Autograd names a node by the thread that made it, and a number that counts that thread's nodes.
struct NodeId {
  uint64_t thread;
  uint64_t number;
};

/// It holds a cause for each of the latest nodes, and any thread may use it. It must be static,
/// so that it starts as zeros and takes memory only as it is used.
class ForwardLines {
 public:
  static constexpr uint64_t kNodes = uint64_t{1} << 20;

  /// Returns 0 if the node is not known.
  [[nodiscard]] uint32_t find(NodeId node) {
    const uint64_t slot = std::atomic_ref(slots_[index_of(node)]).load(std::memory_order_relaxed);
    return slot >> 32 == tag_of(node) ? static_cast<uint32_t>(slot) : 0;
  }

  void set(NodeId node, uint32_t cause) {
    std::atomic_ref(slots_[index_of(node)])
        .store((tag_of(node) << 32) | cause, std::memory_order_relaxed);
  }

 private:
  /// A thread's nodes lie side by side, so a small model touches few pages at a time.
  static uint64_t index_of(NodeId node) { return (node.number + (node.thread * 648'055)) % kNodes; }

  static uint64_t tag_of(NodeId node) {
    return ((node.thread << 16) + (node.number / kNodes)) & UINT32_MAX;
  }

  std::array<uint64_t, kNodes> slots_;
};

}  // namespace kerntap::pytorch
