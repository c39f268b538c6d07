// Copies that make strided elements contiguous.
#pragma once

#include <cstddef>
#include <cstdint>

#include "array/jobs/job.hpp"

namespace kerntap::fusion {

/// An input in host memory.
struct Source {
  const std::byte* data;  ///< Null for an index, whose elements are their places.
  int64_t each_bytes;
  bool is_dense;
  int64_t offset;
  Strides strides;
};

/// `count` elements from the one at `place` on, each `stride` after the last.
void gather_run(const Source& source, int64_t place, int64_t stride, int64_t count,
                std::byte* target);

/// `count` elements in the layout's order, from those coordinates on.
void gather_rows(const Source& source, const Layout& layout, Strides coordinates, int64_t count,
                 std::byte* target);

struct Tile {
  int64_t rows;
  int64_t columns;
  int64_t pitch;        ///< From one row to the next in the target, in elements.
  size_t vector_bytes;  ///< The size of the registers that may be used.
};

/// From a source whose rows are 1 apart, and whose columns are `stride` apart.
void gather_tile(const Source& source, int64_t place, int64_t stride, Tile tile, std::byte* target);

inline int64_t place_at(const Source& source, const Layout& layout, const Strides& coordinates) {
  int64_t place = source.offset;
  for (size_t axis = 0; axis < layout.rank; ++axis) {
    place += coordinates[axis] * source.strides[axis];
  }
  return place;
}

}  // namespace kerntap::fusion
