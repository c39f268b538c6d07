#include "array/graph/snapshots.hpp"

#include <utility>

#include "array/context.hpp"
#include "array/graph/operations.hpp"

namespace kerntap::fusion {
namespace {

/// A broadcast axis repeats the same elements, so the copy takes only the first of its places.
Array lazy_copy_of(Node& node) {
  const Array source = alias(node);
  const Strides strides = window_of(source.node()).strides;
  std::vector<Slice> slices(source.rank());
  for (size_t axis = 0; axis < slices.size(); ++axis) {
    if (strides[axis] == 0) {
      slices[axis].stop = 1;
    }
  }
  return converted(source.slice(slices), source.dtype());
}

void point_at_copy(Node& view, Node& copy) {
  view.window = window_of(copy);
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (copy.shape[axis] != view.shape[axis]) {
      view.window.strides[axis] = 0;
    }
  }
  Node* const users = view.operands[0];
  view.arity = 0;
  view.add_operand(copy);
  release(users, Node::kUse);
}

}  // namespace

Array alias(Node& node) {
  if (!node.follows_user) [[likely]] {
    return share(node);
  }
  const auto held = node.context.lock();
  return make_view(node, node.shape, window_of(node));
}

Snapshots::Snapshots(std::span<Node* const> roots) : roots_(roots.begin(), roots.end()) {
  for (Node* root : roots) {
    if (root->follows_user) {
      snapshots_.push_back({root, lazy_copy_of(*root)});
      roots_.push_back(&snapshots_.back().copy.node());
    }
  }
}

void Snapshots::adopt() {
  for (const auto& [original, copy] : snapshots_) {
    if (!original->follows_user) {
      continue;  // It was named twice, or another thread has evaluated it.
    }
    if (original->role == Node::Role::kView) {
      point_at_copy(*original, copy.node());
    } else {
      original->buffer = copy.node().buffer;
      original->is_lent = false;
    }
    original->follows_user = false;
  }
}

}  // namespace kerntap::fusion
