#include "array/graph/node.hpp"

#include <fmt/format.h>

#include <ostream>
#include <utility>

#include "array/context.hpp"
#include "compute/memory/buffer_state.hpp"

namespace kerntap {
namespace fusion {
namespace {

/// Leaves room for the bytes of the widest type.
constexpr int64_t kMostElements = int64_t{1} << 58;

bool drop_reference(Node& node, uint64_t reference) {
  // Unless a node is listed, nobody can add to its last reference. That spares most temporaries the
  // locked instruction.
  return (!node.was_listed && node.references.load(std::memory_order_acquire) == reference) ||
         node.references.fetch_sub(reference, std::memory_order_acq_rel) == reference;
}

int64_t count_elements(const Shape& shape) {
  int64_t product = 1;
  bool is_empty = false;
  for (const int64_t size : shape) {
    if (size < 0) {
      throw ComputeError("a shape cannot have a negative size: " + to_string(shape));
    }
    is_empty |= size == 0;
    if (__builtin_mul_overflow(product, std::max<int64_t>(size, 1), &product) ||
        product > kMostElements) {
      throw ComputeError("an array has at most 2^58 elements, and cannot be " + to_string(shape));
    }
  }
  return is_empty ? 0 : product;
}

}  // namespace

void Node::store(std::shared_ptr<compute::BufferState> values) {
  if (is_listed) {
    context.heavy_trees().remove(*this);
  }
  buffer = std::move(values);
  height.store(0, std::memory_order_relaxed);
  set_tree_bytes(bytes());
  for (Node* operand : inputs()) {
    release(operand, kUse);
  }
  arity = 0;
}

void release(Node* node, uint64_t reference) noexcept {
  for (Node* doomed = drop_reference(*node, reference) ? node : nullptr; doomed != nullptr;) {
    const std::unique_ptr<Node> last(std::exchange(doomed, doomed->next_to_delete));
    // A forked child may have inherited the list's lock held, and never reads the list.
    if (last->is_listed && !last->context.device().is_inherited()) {
      last->context.heavy_trees().remove(*last);
    }
    for (Node* operand : last->inputs()) {
      if (drop_reference(*operand, Node::kUse)) {
        operand->next_to_delete = std::exchange(doomed, operand);
      }
    }
  }
}

Array make_node(Context& context, Node::Role role, DType type, const Shape& shape) {
  const int64_t size = count_elements(shape);
  checked(type);
  auto* node = new Node(context, size > 0 ? role : Node::Role::kData, type, shape, size);
  Array array(node);
  if (size == 0) {
    node->buffer = std::make_shared<compute::BufferState>(context.device(), 0);
  } else if (role == Node::Role::kData) {
    node->set_tree_bytes(node->bytes());
  }
  return array;
}

Array make_constant(Context& context, const Shape& shape, DType type, const Bytes& value) {
  Array array = make_node(context, Node::Role::kConstant, type, shape);
  array.node().constant = value;
  return array;
}

Array make_view(Node& node, const Shape& shape, const Node::Window& window) {
  Array array = make_node(node.context, Node::Role::kView, node.dtype, shape);
  if (Node& view = array.node(); view.size > 0) {
    Node& base = node.holder();
    view.window = window;
    view.add_operand(base);
    view.follows_user.store(base.follows_user, std::memory_order_relaxed);
    view.height = base.height.load();
    if (view.height > 0) {
      node.context.heavy_trees().consider(view);
    }
  }
  return array;
}

Array share(Node& node) {
  node.references.fetch_add(Node::kHandle, std::memory_order_relaxed);
  return Array(&node);
}

Strides row_major_strides(const Shape& shape) {
  Strides strides{};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Node::Window window_of(const Node& node) {
  return node.role == Node::Role::kView ? node.window
                                        : Node::Window{0, row_major_strides(node.shape)};
}

bool is_contiguous(const Node& view) {
  const Strides plain = row_major_strides(view.shape);
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] != 1 && view.window.strides[axis] != plain[axis]) {
      return false;
    }
  }
  return true;
}

size_t axis_of(int64_t axis, const Shape& shape, const char* operation) {
  const auto rank = static_cast<int64_t>(shape.size());
  if (axis < -rank || axis >= rank) {
    throw ComputeError(fmt::format("{}: {} has no axis {}", operation, to_string(shape), axis));
  }
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

}  // namespace fusion

void Shape::push_back(int64_t size) {
  if (rank_ == kMaxRank) {
    throw ComputeError(fmt::format("an array has at most {} axes", kMaxRank));
  }
  sizes_[rank_++] = size;
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << to_string(shape);
}

}  // namespace kerntap
