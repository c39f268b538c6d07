// Chooses the order in which a kernel visits its elements, on as few axes as its inputs allow.
#include <algorithm>
#include <numeric>

#include "array/jobs/job.hpp"

namespace kerntap::fusion {
namespace {

/// Below this, the sides of a tile would be mostly empty.
constexpr int64_t kLeastTileSide = 16;

/// Its strides on the job's own axes, with 0 where it is broadcast.
void spread(Access& input, const Shape& shape) {
  const Node& node = *input.node;
  const auto [offset, own] = window_of(node);
  input.offset = offset;
  for (size_t axis = 0; axis < node.shape.size(); ++axis) {
    input.strides[shape.size() - node.shape.size() + axis] = node.shape[axis] > 1 ? own[axis] : 0;
  }
}

/// A reduction may visit its elements in any order that keeps that of its results. So where all its
/// inputs are views, it follows the memory of the largest. Returns the shape in that order.
Shape follow_memory(Job& job) {
  const Shape& shape = *job.shape;
  const Access& lead = *std::ranges::max_element(
      job.inputs, {}, [](const Access& input) { return input.node->size; });
  if (lead.node->size < job.layout.count || std::ranges::any_of(job.inputs, &Access::is_dense)) {
    return shape;
  }
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  const auto reach = [&lead](size_t axis) {
    return lead.strides[axis] != 0 ? std::abs(lead.strides[axis]) : INT64_MAX;
  };
  Slabs& slabs = job.slabs;
  if (slabs.results() == 1) {
    std::ranges::stable_sort(order, std::greater(), reach);
  } else {
    std::erase(order, slabs.axis);
    auto place = order.end();
    for (slabs.outer = slabs.results(), slabs.inner = 1;
         place != order.begin() &&
         (shape[place[-1]] == 1 || reach(place[-1]) < reach(slabs.axis));) {
      slabs.inner *= shape[*--place];
    }
    slabs.outer /= slabs.inner;
    order.insert(place, slabs.axis);
  }
  for (Access& input : job.inputs) {
    std::ranges::transform(order, input.strides.begin(),
                           [old = input.strides](size_t axis) { return old[axis]; });
  }
  return order | std::views::transform([&shape](size_t axis) { return shape[axis]; });
}

/// Drops the axes of size 1, and joins those that every input takes as one.
void collapse(Job& job, const Shape& shape) {
  Layout& layout = job.layout;
  size_t rank = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t size = shape[axis];
    if (size == 1) {
      continue;
    }
    const bool joins = rank > 0 && std::ranges::all_of(job.inputs, [&](const Access& input) {
                         return input.strides[rank - 1] == input.strides[axis] * size;
                       });
    rank += joins ? 0 : 1;
    layout.sizes[rank - 1] = size * (joins ? layout.sizes[rank - 1] : 1);
    for (Access& input : job.inputs) {
      input.strides[rank - 1] = input.strides[axis];
    }
  }
  layout.rank = std::max<size_t>(rank, 1);
}

std::optional<size_t> find_across(const Job& job) {
  const Layout& layout = job.layout;
  for (const Access& input : job.inputs) {
    for (size_t axis = 0; axis < layout.last(); ++axis) {
      if (input.strides[axis] == 1 && std::abs(input.strides[layout.last()]) > 1 &&
          std::min(layout.sizes[axis], layout.row_length()) >= kLeastTileSide) {
        return axis;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

void lay_out(Job& job, int64_t count) {
  job.layout.count = job.layout.sizes[0] = count;
  job.layout.is_dense = true;
  job.layout.rank = 1;
  job.layout.across.reset();
  for (Access& input : job.inputs) {
    input.is_dense = is_dense(*input.node, count);
    if (!input.is_dense) {
      job.layout.is_dense = false;
      spread(input, *job.shape);
    }
  }
  if (!job.layout.is_dense) {
    collapse(job, job.formula.reduction != nullptr ? follow_memory(job) : *job.shape);
    job.layout.across = job.formula.reduction == nullptr ? find_across(job) : std::nullopt;
  }
}

double bytes_read(const Job& job) {
  double bytes = 0;
  for (const Access& input : job.inputs) {
    int64_t count = input.is_dense ? job.layout.count : 1;
    for (size_t axis = 0; !input.is_dense && axis < job.layout.rank; ++axis) {
      count *= input.strides[axis] != 0 ? job.layout.sizes[axis] : 1;
    }
    bytes += input.holder != nullptr
                 ? static_cast<double>(count * facts_of(input.node->dtype).bytes)
                 : 0;
  }
  return bytes;
}

}  // namespace kerntap::fusion
