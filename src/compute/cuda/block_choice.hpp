// The group size of a CUDA launch that names none.
#pragma once

#include <algorithm>
#include <array>

#include "compute/operation.hpp"

namespace kerntap::compute::cuda {

struct BlockLimits {
  size_t threads;
  std::array<size_t, 3> sides;
  std::array<size_t, 3> groups;
};

/// Fills x first, but leaves y and z what keeps their groups few enough. Where no thread may be
/// added, each side divides the grid's.
inline std::array<size_t, 3> choose_block(const Geometry& geometry, const BlockLimits& limits) {
  const auto is_allowed = [&geometry](size_t axis, size_t side) {
    return geometry.may_round_up || geometry.threads[axis] % side == 0;
  };
  std::array<size_t, 3> block = {1, 1, 1};
  for (size_t axis = 1; axis < 3; ++axis) {
    const size_t most = std::min(limits.sides[axis], limits.threads / block[1]);
    size_t side = divide_up(geometry.threads[axis], limits.groups[axis]);
    while (side <= most && !is_allowed(axis, side)) {
      ++side;
    }
    block[axis] = side <= most ? side : 1;
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    const size_t room = limits.threads / (block[(axis + 1) % 3] * block[(axis + 2) % 3]);
    size_t& side = block[axis] = std::min({room, geometry.threads[axis], limits.sides[axis]});
    while (!is_allowed(axis, side)) {
      --side;
    }
  }
  return block;
}

}  // namespace kerntap::compute::cuda
