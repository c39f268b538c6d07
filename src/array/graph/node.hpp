// The graph of lazy arrays.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "array/types.hpp"
#include "kerntap/array/array.hpp"
#include "kerntap/trace_runtime.h"

namespace kerntap::fusion {

class Context;
struct Operation;
struct Reduction;

/// In elements, for each axis.
using Strides = std::array<int64_t, Shape::kMaxRank>;

/// A reduction sees its operand as `outer` by `length` by `inner` elements, and reduces the middle.
struct Slabs {
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t divisor;  ///< For a mean: how many elements a result stands for.
  size_t axis;      ///< The axis of the operand that is reduced, unless there is only one result.

  [[nodiscard]] int64_t results() const { return outer * inner; }
};

/// What one pass over the graph has noted of a node.
struct Visit {
  uint64_t pass = 0;  ///< The rest counts only if this is the current one.
  uint32_t number = 0;
  uint32_t value = 0;
};

/// Only the members from `operands` on ever change, under the lock of its context. The one
/// exception is the window of a view of the user's buffer, as snapshots.hpp explains.
struct Node {
  enum class Role : uint8_t {
    kData,
    kView,  ///< A view of its operand, which is not a view itself. It is never stored.
    kConstant,
    kIndex,  ///< Its elements are 0, 1, 2, ...
    kOperation,
    kReduction
  };

  /// What each kind of reference adds to the count.
  static constexpr uint64_t kHandle = 1;
  static constexpr uint64_t kUse = uint64_t{1} << 32;

  /// A tree whose inputs take this much is worth cutting when the device runs out of memory.
  static constexpr uint32_t kHeavyBytes = 256 << 10;

  /// It starts with one handle.
  Node(Context& home, Role given_role, DType type, const Shape& sizes, int64_t count)
      : context(home), role(given_role), dtype(type), work(type), shape(sizes), size(count) {}

  [[nodiscard]] std::span<Node* const> inputs() const { return {operands.data(), arity}; }

  /// Takes a new reference to it.
  void add_operand(Node& operand) {
    operand.references.fetch_add(kUse, std::memory_order_relaxed);
    operands[arity++] = &operand;
    set_tree_bytes(size_t{tree_bytes.load(std::memory_order_relaxed)} +
                   operand.tree_bytes.load(std::memory_order_relaxed));
  }

  void set_tree_bytes(size_t bytes) {
    tree_bytes.store(static_cast<uint32_t>(std::min<size_t>(bytes, kHeavyBytes)),
                     std::memory_order_relaxed);
  }

  /// How many Arrays it has, and how often other nodes have it as an operand.
  [[nodiscard]] uint64_t handles() const {
    return references.load(std::memory_order_relaxed) % kUse;
  }
  [[nodiscard]] uint64_t uses() const { return references.load(std::memory_order_relaxed) / kUse; }

  /// The node whose buffer has its values.
  Node& holder() { return role == Role::kView ? *operands[0] : *this; }
  [[nodiscard]] const Node& holder() const { return const_cast<Node*>(this)->holder(); }

  [[nodiscard]] size_t bytes() const { return static_cast<size_t>(size) * facts_of(dtype).bytes; }

  /// Keeps its values, and lets go of its tree.
  void store(std::shared_ptr<compute::BufferState> values);

  Context& context;
  const Role role;
  const DType dtype;
  DType work;  ///< What an operation's operands are cast to, or what a reduction adds up in.
  const Shape shape;
  const int64_t size;

  struct Window {
    int64_t offset;
    Strides strides;
  };
  struct Fold {
    const Reduction* reduction;
    Slabs slabs;
  };
  union {  ///< The role says which member is in use.
    Window window;
    Bytes constant;
    const Operation* operation;
    Fold fold;
  };

  std::array<Node*, 3> operands{};
  uint8_t arity = 0;
  bool is_lent = false;     ///< The user has its buffer too, and may use that on other queues.
  bool is_listed = false;   ///< Whether it is among its context's HeavyTrees.
  bool was_listed = false;  ///< It is set before any other thread has the node, and stays.

  /// Whether it is `Array::from(buffer)` or a view of that, and has not been given to `eval`.
  std::atomic<bool> follows_user = false;

  /// Roughly what the inputs of its tree take, or its own buffer. It stops at kHeavyBytes.
  std::atomic<uint32_t> tree_bytes = 0;

  std::shared_ptr<compute::BufferState> buffer;  ///< All its elements in order, once it is stored.

  /// Its height, which is never too low. It is too high if a node below was stored since it was
  /// last measured.
  std::atomic<int> height = 0;
  std::atomic<uint64_t> references = kHandle;
  uint32_t times_computed = 0;  ///< How often it was computed inside kernels that did not store it.

  // The planner uses these.
  bool is_result = false;   ///< Whether a kernel will store it, so that others take it as an input.
  bool is_planned = false;  ///< Whether that kernel has its place in the plan.
  bool is_root = false;
  bool is_backed = false;  ///< Whether an array as large is in its tree, or it is one.
  uint32_t times_planned = 0;
  kerntap_cut cut = KERNTAP_CUT_EVAL;
  int kernel_height = 0;  ///< Down to the inputs of the kernel that computes it.
  Visit visit;
  Node* next_to_delete = nullptr;

  // Its neighbours among the HeavyTrees. They change under the lock of that list.
  Node* older = nullptr;
  Node* newer = nullptr;
};

/// Drops a reference. However deep the tree that goes with it, it does not recurse.
void release(Node* node, uint64_t reference) noexcept;

/// A new node with the checks of every array: throws if the shape is negative or too large. One
/// with no elements is stored already.
Array make_node(Context& context, Node::Role role, DType type, const Shape& shape);

Array make_constant(Context& context, const Shape& shape, DType type, const Bytes& value);

/// A new view of the memory that `node` is in. The window is relative to that memory.
Array make_view(Node& node, const Shape& shape, const Node::Window& window);

/// A handle with a new reference.
Array share(Node& node);

Strides row_major_strides(const Shape& shape);

/// Where its elements are among its holder's.
Node::Window window_of(const Node& node);

/// Whether a view's elements follow each other in row-major order.
bool is_contiguous(const Node& view);

/// Whether a view is all of its operand, in the same order.
inline bool is_whole(const Node& view) {
  return view.size == view.operands[0]->size && is_contiguous(view);
}

/// Returns the axis counted from 0. Throws, in the name of `operation`, if the shape has no such
/// axis.
size_t axis_of(int64_t axis, const Shape& shape, const char* operation);

}  // namespace kerntap::fusion
