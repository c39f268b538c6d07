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

/// The tag is a small number that says what took place in the interval.
struct TaggedInterval : Interval {
  uint32_t tag = 0;
};

/// Steps through intervals that are packed as a trace's own times are, in a few bytes each. A
/// source for Merge.
class PackedIntervals {
 public:
  /// They must be in order of their starts.
  static std::string pack(std::span<const TaggedInterval> intervals) {
    format::ListBuilder list;
    int64_t previous_end_ns = 0;
    for (const TaggedInterval& one : intervals) {
      list.add(Item{.gap_ns = format::wrapping_sub(one.start_ns, previous_end_ns),
                    .length_ns = format::wrapping_sub(one.end_ns, one.start_ns),
                    .tag = one.tag});
      previous_end_ns = one.end_ns;
    }
    return std::string(list.bytes());
  }

  /// An interval that was packed with the tag `t` is read with the tag `new_tags[t]`. If `new_tags`
  /// is empty, the tags stay as they were packed.
  PackedIntervals(std::string_view packed, std::span<const uint32_t> new_tags)
      : decoder_(packed), new_tags_(new_tags) {}

  bool advance() {
    if (decoder_.at_end()) {
      return false;
    }
    Item item;
    item.fields(decoder_);
    interval_.start_ns = format::wrapping_add(interval_.end_ns, item.gap_ns);
    interval_.end_ns = format::wrapping_add(interval_.start_ns, item.length_ns);
    interval_.tag = new_tags_.empty() ? static_cast<uint32_t>(item.tag) : new_tags_[item.tag];
    return true;
  }

  [[nodiscard]] int64_t key() const { return interval_.start_ns; }
  [[nodiscard]] const TaggedInterval& interval() const { return interval_; }

 private:
  struct Item {
    int64_t gap_ns = 0;
    int64_t length_ns = 0;
    uint64_t tag = 0;
    void fields(auto&& io) { io(gap_ns, length_ns, tag); }
  };

  format::Decoder decoder_;
  std::span<const uint32_t> new_tags_;
  TaggedInterval interval_{};
};

}  // namespace kerntap::read
