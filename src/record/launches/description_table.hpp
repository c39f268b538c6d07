#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::record {

/// The descriptions that a writer has put in its slots, so that a repeated launch costs a few
/// bytes. It is bounded in slots and in bytes, and starts over when either runs out.
class DescriptionTable {
 public:
  /// Programs repeat a launch, or a sequence of them. So before any hash, this tries the slot that
  /// followed the last one before, and that one itself.
  template <typename HasKey>
  std::optional<uint32_t> guess(HasKey has_key) {
    if (entries_.empty()) {
      return std::nullopt;
    }
    for (uint32_t slot = entries_[last_slot_].next_slot;; slot = last_slot_) {
      if (has_key(key(slot))) {
        return last_slot_ = slot;
      }
      if (slot == last_slot_) {
        return std::nullopt;
      }
    }
  }

  [[nodiscard]] std::string_view key(uint32_t slot) const {
    return {keys_.data() + entries_[slot].offset, entries_[slot].size};
  }

  /// The slot that holds exactly `key`, if any.
  std::optional<uint32_t> find(std::string_view key);

  /// Gives a slot to `key`, which the last `find` did not find.
  uint32_t insert(std::string_view key);

  void clear();

  /// About what it would take to write them all again.
  [[nodiscard]] size_t bytes() const { return keys_.size(); }

 private:
  struct Entry {
    uint32_t hash;
    uint32_t offset;
    uint32_t size;
    uint32_t next_slot;  ///< The other one that last came after it, or its own.
  };

  bool make_room(size_t bytes);
  uint32_t go_to(uint32_t slot);
  void link(uint32_t slot);

  std::vector<Entry> entries_;
  std::vector<uint16_t> buckets_;  ///< Open addressing; a slot plus one, or 0 if empty.
  std::string keys_;
  size_t granted_bytes_ = 0;
  uint32_t last_slot_ = 0;
  uint32_t missed_hash_ = 0;
};

}  // namespace kerntap::record
