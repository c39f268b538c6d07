// The list of lazy arrays whose trees may hold much memory.
//
// A node points only to its operands, so nothing else leads from a device to the trees that keep
// its buffers alive. When the device runs out of memory, this list is where it looks for trees to
// cut. Small trees stay off the list, and so expressions of small arrays never take its lock.
#pragma once

#include <atomic>
#include <vector>

#include "array/graph/node.hpp"
#include "compute/spin_lock.hpp"

namespace kerntap::fusion {

class HeavyTrees {
 public:
  /// Lists a lazy node if its tree is heavy, or if it is a reduction, whose result is usually far
  /// smaller than its inputs. The node must be complete, and no other thread may have it yet.
  void consider(Node& node) {
    if (node.tree_bytes.load(std::memory_order_relaxed) >= Node::kHeavyBytes ||
        node.role == Node::Role::kReduction) {
      add(node);
    }
  }

  /// For a listed node that is stored, or about to be deleted.
  void remove(Node& node);

  [[nodiscard]] bool is_empty() const { return oldest_.load(std::memory_order_relaxed) == nullptr; }

  /// New handles of the listed nodes that pass the test, oldest first.
  std::vector<Array> select(bool (*passes)(const Node& node));

 private:
  void add(Node& node);

  compute::SpinLock lock_;
  std::atomic<Node*> oldest_ = nullptr;
  Node* newest_ = nullptr;
};

}  // namespace kerntap::fusion
