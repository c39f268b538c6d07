// Counts the calls that are too short to record as launches. See format/call_counts.hpp.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "format/call_counts.hpp"
#include "format/records.hpp"
#include "record/file/count_lane.hpp"
#include "record/recorder.h"

namespace kerntap::record {

/// One thread's cells in the process's file. Only that thread counts, so it needs no lock.
///
/// A mark that states flops owns those of the calls inside it, but it may state them as late as its
/// end. So every call's flops are counted, and the mark claims them when it ends.
class CallCounter {
 public:
  /// Counts a call in a few instructions. It does nothing, and returns false, unless `count` has
  /// counted that kernel on this thread before.
  bool try_count(uint32_t kernel, uint64_t flops) {
    const size_t place = place_of(kernel);
    if (lane_ != CountLane::existing() || place >= cells_.size() || cells_[place] == nullptr)
        [[unlikely]] {
      return false;
    }
    format::CountCell& cell = *cells_[place];
    ++cell.calls;
    if (cell.kind == format::CountCell::Kind::kCalls) [[likely]] {
      cell.flops += flops;
      add_unclaimed(flops);
    }
    return true;
  }

  /// Returns false if the file has no room.
  bool count(uint32_t kernel, uint64_t flops);

  /// A running sum of the flops that no mark has claimed.
  [[nodiscard]] uint64_t unclaimed() const { return unclaimed_.load(std::memory_order_relaxed); }
  void add_unclaimed(uint64_t flops) {
    unclaimed_.store(unclaimed() + flops, std::memory_order_relaxed);
  }

  /// Claims, for a mark that has ended, the flops by which the sum has grown from `before`.
  void claim_since(uint64_t before);

  /// The unclaimed flops since the last call, which a team's leader adds to its own. Any thread may
  /// call it.
  uint64_t hand_over();

 private:
  static constexpr size_t kLeftOutPlace = 0;
  static constexpr size_t kClaimedPlace = 1;

  static size_t place_of(uint32_t kernel) {
    return kernel == KERNTAP_FILTERED_KERNEL ? kLeftOutPlace
                                             : size_t{kernel % format::kTransientId} + 2;
  }

  /// The cell at a place, which is made if need be. Null if the file has no room.
  format::CountCell* cell_at(size_t place, format::CountCell::Kind kind, uint32_t kernel);

  const CountLane* lane_ = nullptr;  ///< The lane that holds the cells.
  std::vector<format::CountCell*> cells_;
  std::atomic<uint64_t> unclaimed_ = 0;
  std::atomic<uint64_t> handed_over_ = 0;
};

}  // namespace kerntap::record
