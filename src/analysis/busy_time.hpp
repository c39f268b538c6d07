#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "read/packed_intervals.hpp"

namespace kerntap::analysis {

/// The length of the union of intervals that come in any order. They are kept as sorted and
/// packed runs, which are merged at the end.
class BusyTime {
 public:
  struct Totals {
    int64_t busy_ns = 0;
    int64_t idle_ns = 0;  ///< Between the first start and the last end.
  };

  void add(read::Interval interval) {
    unsorted_.push_back(interval);
    if (unsorted_.size() == kRunLength) {
      close_run();
    }
  }

  void take_in(BusyTime other);

  /// Nothing if there are no intervals.
  std::optional<Totals> totals();

 private:
  static constexpr size_t kRunLength = size_t{1} << 14;

  void close_run();

  std::vector<read::Interval> unsorted_;
  std::deque<std::string> runs_;
};

}  // namespace kerntap::analysis
