// In light mode the file keeps only the newest launches. So each writer also counts all that it
// writes, by kernel and context, in cells that are never written over.
#pragma once

#include <bit>
#include <cstdint>

#include "format/call_counts.hpp"
#include "record/context/hash_cache.hpp"

namespace kerntap::record {

/// One writer's cells. Only that writer counts in them, so it needs no lock.
class LaunchCounter {
 public:
  format::CountCell& cell_of(uint32_t kernel, uint32_t context) {
    format::CountCell* known = cells_.find(key_of(kernel, context));
    return known != nullptr ? *known : add_cell(kernel, context);
  }

 private:
  /// No two pairs have the same key.
  static uint64_t key_of(uint32_t kernel, uint32_t context) {
    return std::rotl(((uint64_t{kernel} << 32) | context) * 0x9e3779b97f4a7c15U, 24);
  }

  [[gnu::cold, gnu::noinline]] format::CountCell& add_cell(uint32_t kernel, uint32_t context);

  HashCache<format::CountCell*> cells_;
  format::CountCell nowhere_{};  ///< It takes the counts for which the file has no room.
};

}  // namespace kerntap::record
