// Slices, transposes, reshapes and broadcasts, which only describe another array's memory.
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "array/graph/node.hpp"
#include "array/graph/operations.hpp"
#include "array/graph/snapshots.hpp"

namespace kerntap {
namespace {

using fusion::Node;
using Window = Node::Window;

/// The array that a new view is made of. It stays as it is while other threads evaluate arrays.
class Viewed {
 public:
  explicit Viewed(const Array& array) : node_(&array.node()) {
    if (node_->follows_user) {
      alias_ = fusion::alias(*node_);
      node_ = &alias_.node();
    }
  }

  [[nodiscard]] Node& node() const { return *node_; }
  [[nodiscard]] Window window() const { return window_of(node()); }

  [[nodiscard]] Array view(const Shape& shape, const Window& wanted) const {
    if (node().role == Node::Role::kConstant) {
      return make_constant(node().context, shape, node().dtype, node().constant);
    }
    // A view that changes nothing would only cut the tree.
    const Window own = window();
    if (shape == node().shape && wanted.offset == own.offset && wanted.strides == own.strides) {
      return share(node());
    }
    return make_view(node(), shape, wanted);
  }

 private:
  Node* node_;
  Array alias_;
};

/// The first index and the count.
std::pair<int64_t, int64_t> resolve(const Slice& slice, int64_t step, int64_t size) {
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = low + size;
  const auto place = [=](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, low, high) : otherwise;
  };
  const int64_t start = place(slice.start, step > 0 ? low : high);
  const int64_t stop = place(slice.stop, step > 0 ? high : low);
  const int64_t distance = step > 0 ? stop - start : start - stop;
  return {start, distance > 0 ? 1 + std::abs((distance - 1) / step) : 0};
}

/// The wanted shape, with any -1 replaced by the size that it stands for.
Shape fitted(const Shape& wanted, const Node& node) {
  Shape shape = wanted;
  const auto open = static_cast<size_t>(std::ranges::find(wanted, -1) - wanted.begin());
  int64_t known = 1;
  bool fits = true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    fits = fits && (axis == open ||
                    (shape[axis] >= 0 && !__builtin_mul_overflow(known, shape[axis], &known)));
  }
  if (fits && open < shape.size() && known > 0 && node.size % known == 0) {
    shape[open] = node.size / known;
  } else if (!fits || open < shape.size() || known != node.size) {
    throw ComputeError(
        fmt::format("reshape: {} cannot become {}", to_string(node.shape), to_string(wanted)));
  }
  return shape;
}

/// Returns nothing if a new axis would span old ones that do not follow each other in memory.
std::optional<Window> reshaped(const Node& node, const Shape& shape) {
  const Window old = window_of(node);
  Window window{old.offset, {}};
  size_t next = node.shape.size();
  int64_t stride = 1;
  int64_t left = 1;  // The elements at that stride that no new axis has taken yet.
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (left % shape[axis] != 0) {
      const int64_t size = node.shape[--next];
      if (left == 1) {
        stride = old.strides[next];
      } else if (size != 1 && old.strides[next] != stride * left) {
        return std::nullopt;
      }
      left *= size;
    }
    window.strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return window;
}

}  // namespace

Array Array::slice(const std::vector<Slice>& slices) const {
  if (slices.size() > rank()) {
    throw ComputeError(
        fmt::format("slice: {} has fewer than {} axes", to_string(shape()), slices.size()));
  }
  Shape sizes = shape();
  const Viewed viewed(*this);
  Window window = viewed.window();
  for (size_t axis = 0; axis < slices.size(); ++axis) {
    const int64_t step = slices[axis].step.value_or(1);
    if (step == 0) {
      throw ComputeError("slice: a step cannot be 0");
    }
    const auto [start, count] = resolve(slices[axis], step, sizes[axis]);
    sizes[axis] = count;
    window.offset += start * window.strides[axis];
    window.strides[axis] *= count > 1 ? step : 1;
  }
  return viewed.view(sizes, window);
}

Array Array::operator[](int64_t index) const {
  const int64_t count = rank() > 0 ? shape()[0] : 0;
  if (index < -count || index >= count) {
    throw ComputeError(
        fmt::format("index {} is outside the first axis of {}", index, to_string(shape())));
  }
  const Viewed viewed(*this);
  Window window = viewed.window();
  window.offset += (index < 0 ? index + count : index) * window.strides[0];
  std::shift_left(window.strides.begin(), window.strides.end(), 1);
  return viewed.view(std::span(shape().begin() + 1, shape().end()), window);
}

Array Array::transpose() const {
  return transpose(std::views::iota(size_t{0}, rank()) | std::views::reverse);
}

Array Array::transpose(const Shape& axes) const {
  const Viewed viewed(*this);
  const Window old = viewed.window();
  Window window{old.offset, {}};
  Shape sizes;
  unsigned seen = 0;
  for (const int64_t given : axes) {
    const size_t axis = fusion::axis_of(given, shape(), "transpose");
    seen |= 1U << axis;
    window.strides[sizes.size()] = old.strides[axis];
    sizes.push_back(shape()[axis]);
  }
  if (axes.size() != rank() || seen + 1 != 1U << rank()) {
    throw ComputeError(fmt::format("transpose: {} does not name each axis of {} once",
                                   to_string(axes), to_string(shape())));
  }
  return viewed.view(sizes, window);
}

Array Array::reshape(const Shape& shape) const {
  const Shape sizes = fitted(shape, node());
  if (sizes == this->shape()) {
    return fusion::alias(node());
  }
  const Viewed viewed(*this);
  if (const std::optional<Window> window = size() > 0 ? reshaped(viewed.node(), sizes) : Window{}) {
    return viewed.view(sizes, *window);
  }
  const Array copy = fusion::converted(*this, dtype());
  return make_view(copy.node(), sizes, {0, fusion::row_major_strides(sizes)});
}

Array Array::broadcast_to(const Shape& shape) const {
  const Viewed viewed(*this);
  const Window old = viewed.window();
  Window window{old.offset, {}};
  bool fits = shape.size() >= rank();
  for (size_t axis = 0; fits && axis < rank(); ++axis) {
    const size_t place = shape.size() - rank() + axis;
    const int64_t size = this->shape()[axis];
    window.strides[place] = size == shape[place] ? old.strides[axis] : 0;
    fits = size == shape[place] || size == 1;
  }
  if (!fits) {
    throw ComputeError(fmt::format("broadcast_to: {} does not broadcast to {}",
                                   to_string(this->shape()), to_string(shape)));
  }
  return viewed.view(shape, window);
}

}  // namespace kerntap
