#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "read/support/merge.hpp"
#include "read/support/packed_intervals.hpp"

namespace kerntap::tool {

/// The length of the union of intervals that come in any order. They are kept as sorted and
/// packed runs, which are merged at the end.
class BusyTime {
 public:
  struct Totals {
    int64_t busy_ns = 0;
    int64_t idle_ns = 0;  ///< Between the first start and the last end.
  };

  void add(read::Interval interval, uint32_t tag = 0) {
    unsorted_.push_back({interval, tag});
    if (unsorted_.size() == kRunLength) {
      close_run();
    }
  }

  /// If `new_tags` is not empty, it gives the new tag for each of the other's own intervals.
  void take_in(BusyTime other, std::vector<uint32_t> new_tags = {});

  /// Nothing if there are no intervals.
  std::optional<Totals> totals();

  /// By tag, the time that its intervals spent beside others. Of a moment in which n intervals are
  /// open, each has 1/n to itself, and the rest counts here. Those with the tag 0 take no part.
  std::vector<double> shared_ns();

 private:
  static constexpr size_t kRunLength = size_t{1} << 14;

  struct Run {
    std::string packed;
    std::shared_ptr<const std::vector<uint32_t>> new_tags;
  };

  void close_run();
  read::Merge<read::PackedIntervals> in_order();

  std::vector<read::TaggedInterval> unsorted_;
  std::deque<Run> runs_;
};

}  // namespace kerntap::tool
