// Works out a launch's grid and block from its options, and checks them against the device's
// limits.
#include <fmt/core.h>

#include <algorithm>

#include "compute/device_state.hpp"
#include "compute/launches/launch_checks.hpp"

namespace kerntap::compute {
namespace {

std::string extent_text(const Extent& extent) {
  return fmt::format("{} x {} x {}", extent.sizes[0], extent.sizes[1], extent.sizes[2]);
}

/// The product of the sizes, or SIZE_MAX if that overflows.
size_t volume(const std::array<size_t, 3>& sizes) {
  size_t product = 1;
  for (const size_t size : sizes) {
    product = __builtin_mul_overflow(product, size, &product) ? SIZE_MAX : product;
  }
  return product;
}

void check_block(const Extent& block, const Function& function) {
  const size_t threads = volume(block.sizes);
  if (threads == 0) {
    throw ComputeError(fmt::format("a group of {} has no threads", extent_text(block)));
  }
  if (threads > function.group_limit) {
    throw ComputeError(fmt::format("a group of {} threads is too large; the limit is {}", threads,
                                   function.group_limit));
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    if (block.sizes[axis] > function.block_limits[axis]) {
      throw ComputeError(fmt::format("a group of {} is too large in {}; the limit is {}",
                                     extent_text(block), "xyz"[axis], function.block_limits[axis]));
    }
  }
  const std::optional<Extent>& required = function.info.required_group_size;
  if (required && block != *required) {
    throw ComputeError(fmt::format("it requires groups of {}, not {}", extent_text(*required),
                                   extent_text(block)));
  }
}

}  // namespace

Geometry geometry_of(const LaunchOptions& options, const Function& function) {
  const bool has_grid = options.grid.dimensions > 0;
  if (has_grid == (options.threads.dimensions > 0)) {
    throw ComputeError("give its size as one of .grid and .threads");
  }
  const Extent& size = has_grid ? options.grid : options.threads;
  const bool has_block = options.block.dimensions > 0;
  const Extent block =
      has_block ? options.block : function.info.required_group_size.value_or(Extent());
  Geometry geometry{.dimensions = std::max(size.dimensions, block.dimensions),
                    .threads = size.sizes,
                    .may_round_up = !has_grid,
                    .shared_bytes = options.shared_bytes.value};
  if (geometry.is_empty()) {
    return geometry;
  }
  if (block.dimensions > 0) {
    check_block(block, function);
    geometry.block = block.sizes;
    for (size_t axis = 0; axis < 3; ++axis) {
      size_t& threads = geometry.threads[axis];
      if (has_grid && has_block) {
        threads = volume({threads, block.sizes[axis], 1});
      } else if (has_grid && threads % block.sizes[axis] != 0) {
        throw ComputeError(
            fmt::format("it requires groups of {}, which do not divide {}; .threads rounds up",
                        extent_text(block), extent_text(size)));
      } else if (!function.device->is_cpu()) {
        threads = volume({divide_up(threads, block.sizes[axis]), block.sizes[axis], 1});
      }
    }
  }
  if (volume(geometry.threads) > INT64_MAX) {
    throw ComputeError(fmt::format("a size of {} is more than 2^63 threads", extent_text(size)));
  }
  return geometry;
}

}  // namespace kerntap::compute
