// Turns a launch's global size, local size and offset into facts.
#pragma once

#include "taps/common/fact_list.hpp"
#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

/// The sizes of a launch, as the program passes them. Any of the arrays may be null.
struct Geometry {
  cl_uint dimensions;
  const size_t* offset;
  const size_t* global;
  const size_t* local;

  void add_to(taps::FactList& facts) const {
    const auto add = [&](kerntap_fact_key key, const size_t* extents) {
      // With too many dimensions the driver refuses the call unread, so the arrays may be shorter.
      if (extents != nullptr && dimensions <= 3) {
        facts.add_extents(key, {extents, dimensions});
      }
    };
    add(KERNTAP_FACT_GRID_X, global);
    add(KERNTAP_FACT_BLOCK_X, local);
    add(KERNTAP_FACT_OFFSET_X, offset);
  }
};

}  // namespace kerntap::opencl
