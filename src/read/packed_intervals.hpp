#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "format/codec.hpp"

namespace kerntap::read {

struct Interval {
  int64_t start_ns;
  int64_t end_ns;
};

/// Steps through intervals that are packed as a trace's own times are, in a few bytes each. A
/// source for Merge.
class PackedIntervals {
 public:
  /// They must be in order of their starts.
  static std::string pack(std::span<const Interval> intervals) {
    format::ListBuilder list;
    int64_t previous_end_ns = 0;
    for (const auto& [start_ns, end_ns] : intervals) {
      list.add(Item{.gap_ns = format::wrapping_sub(start_ns, previous_end_ns),
                    .length_ns = format::wrapping_sub(end_ns, start_ns)});
      previous_end_ns = end_ns;
    }
    return std::string(list.bytes());
  }

  explicit PackedIntervals(std::string_view packed) : decoder_(packed) {}

  bool advance() {
    if (decoder_.at_end()) {
      return false;
    }
    Item item;
    item.fields(decoder_);
    interval_.start_ns = format::wrapping_add(interval_.end_ns, item.gap_ns);
    interval_.end_ns = format::wrapping_add(interval_.start_ns, item.length_ns);
    return true;
  }

  [[nodiscard]] int64_t key() const { return interval_.start_ns; }
  [[nodiscard]] const Interval& interval() const { return interval_; }

 private:
  struct Item {
    int64_t gap_ns = 0;
    int64_t length_ns = 0;
    void fields(auto&& io) { io(gap_ns, length_ns); }
  };

  format::Decoder decoder_;
  Interval interval_{};
};

}  // namespace kerntap::read
