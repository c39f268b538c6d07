// What copies, fills and maps have in common, whether they are enqueued or put in a command buffer.
#pragma once

#include <cstdint>
#include <optional>

#include "taps/common/fact_list.hpp"
#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

using Bytes = std::optional<uint64_t>;

struct Transfer {
  std::optional<kerntap_direction> direction;  ///< A fill has none.
  Bytes bytes;
  cl_bool blocking = CL_FALSE;

  /// Returns the id under which the transfers of the function `name` are recorded.
  [[nodiscard]] uint32_t define(const char* name) const;

  void add_to(taps::FactList& facts) const;
};

/// The product of a region's three sizes.
Bytes volume(const size_t* region);

Bytes image_bytes(const Dispatch& next, cl_mem image, const size_t* region);

/// The direction of a copy between two addresses, each in shared memory or in the host's.
kerntap_direction svm_direction(const void* to, const void* from);

}  // namespace kerntap::opencl
