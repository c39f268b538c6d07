// Aligns two traces: it finds, for each kernel and shape of one, what it became in the other.
//
// Kernels pair first, and then the shapes within each pair of kernels. Both go through a list of
// keys, from the surest to the loosest, and each key pairs only what has no partner yet.
// docs/diff.md gives the rules.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "query/dimensions.hpp"

namespace kerntap::tool {

/// What alignment needs to know of the calls of a kernel in one shape.
struct ShapeOutline {
  const Shape* shape = nullptr;
  double threads = 0;       ///< It matters only for a shape that has a grid.
  bool is_product = false;  ///< Whether it multiplies an m by k matrix with a k by n one.
};

/// What alignment needs to know of a kernel or a work.
struct KernelOutline {
  ByKernel call;
  bool is_blas_routine = false;  ///< Its name then begins with its precision.
  /// If some shapes are missing, the others pair only with equal ones.
  bool has_all_shapes = true;
  std::vector<ShapeOutline> shapes;  ///< Sorted by shape.
};

/// A shape of one trace, by its kernel's index and its own index in that kernel.
struct ShapePlace {
  size_t kernel = 0;
  size_t shape = 0;

  bool operator==(const ShapePlace&) const = default;
};

/// Something before and after. One side is missing if it was added or removed.
template <typename Item>
using Paired = std::array<std::optional<Item>, 2>;

struct KernelPair {
  Paired<size_t> kernels;
  bool has_all_shapes = true;  ///< Whether neither side lacks some of its shapes.
  /// A matrix product that moved to another routine is among the new routine's shapes.
  std::vector<Paired<ShapePlace>> shapes;
};

/// The kernels of each trace must be in the order of their first launches. A kernel whose shapes
/// all moved to other routines is in no pair.
std::vector<KernelPair> align(std::span<const KernelOutline> before,
                              std::span<const KernelOutline> after);

}  // namespace kerntap::tool
