#include "array/cuts/heavy_trees.hpp"

#include <mutex>
#include <utility>

namespace kerntap::fusion {
namespace {

/// False if another thread has dropped its last reference, and is waiting to remove it.
bool add_handle_if_alive(Node& node) {
  uint64_t references = node.references.load(std::memory_order_relaxed);
  while (references != 0 &&
         !node.references.compare_exchange_weak(references, references + Node::kHandle)) {
  }
  return references != 0;
}

}  // namespace

void HeavyTrees::add(Node& node) {
  node.is_listed = node.was_listed = true;
  const std::scoped_lock lock(lock_);
  node.older = std::exchange(newest_, &node);
  if (node.older != nullptr) {
    node.older->newer = &node;
  } else {
    oldest_.store(&node, std::memory_order_relaxed);
  }
}

void HeavyTrees::remove(Node& node) {
  node.is_listed = false;
  const std::scoped_lock lock(lock_);
  (node.newer != nullptr ? node.newer->older : newest_) = node.older;
  if (node.older != nullptr) {
    node.older->newer = node.newer;
  } else {
    oldest_.store(node.newer, std::memory_order_relaxed);
  }
}

std::vector<Array> HeavyTrees::select(bool (*passes)(const Node& node)) {
  std::vector<Array> chosen;
  const std::scoped_lock lock(lock_);
  for (Node* node = oldest_; node != nullptr; node = node->newer) {
    if (passes(*node)) {
      chosen.emplace_back();  // The vector grows first, since that can throw.
      if (add_handle_if_alive(*node)) {
        chosen.back() = Array(node);
      } else {
        chosen.pop_back();
      }
    }
  }
  return chosen;
}

}  // namespace kerntap::fusion
