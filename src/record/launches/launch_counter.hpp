// In light mode the file keeps only the newest launches. So each writer also counts all that it
// writes, by kernel and context, in cells that are never written over.
#pragma once

#include <cstdint>

#include "format/call_counts.hpp"
#include "record/context/hash_cache.hpp"

namespace kerntap::record {

/// One writer's cells. Only that writer counts in them, so it needs no lock.
class LaunchCounter {
 public:
  /// Counts a launch. `likely` is the cell of an earlier launch that was probably alike, or null.
  /// It is set to this launch's cell.
  void count(uint32_t kernel, uint32_t context, format::CountCell*& likely) {
    if (likely == nullptr || likely->kernel != kernel || likely->context != context) [[unlikely]] {
      likely = &cell_of(kernel, context);
    }
    ++likely->calls;
  }

  [[gnu::noinline]] format::CountCell& cell_of(uint32_t kernel, uint32_t context);

 private:
  HashCache<format::CountCell*> cells_;
  format::CountCell nowhere_{};  ///< It takes the counts for which the file has no room.
};

}  // namespace kerntap::record
