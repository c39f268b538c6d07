// Describes copies and fills, whether they come from a driver call or from a graph's node.
#pragma once

#include <cstdint>

#include "taps/cuda/api.hpp"
#include "taps/cuda/launches/work.hpp"

namespace kerntap::cuda {

/// Describes a copy or a fill that is named for the API function `name`, a string that is never
/// freed.
Work describe_copy(const char* name, uint64_t bytes, kerntap_direction direction);
Work describe_fill(const char* name, uint64_t bytes);

/// The direction between two kinds of memory. Unified addresses leave it to CUPTI's record.
kerntap_direction direction_between(CUmemorytype from, CUmemorytype to);

/// Describes a CUDA_MEMCPY2D, CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER.
template <typename Box>
Work describe_box_copy(const char* name, const Box& box) {
  uint64_t bytes = box.WidthInBytes * box.Height;
  if constexpr (requires { box.Depth; }) {
    bytes *= box.Depth;
  }
  return describe_copy(name, bytes, direction_between(box.srcMemoryType, box.dstMemoryType));
}

}  // namespace kerntap::cuda
