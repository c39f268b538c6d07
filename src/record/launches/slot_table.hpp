// Stores each distinct list of arguments once, as 64-bit words, and gives it a number that is
// called its slot. A hash table finds the slot of a list that has been stored before.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace kerntap::record {

/// It is bounded in slots and in bytes, and starts over when either runs out.
class SlotTable {
 public:
  using Key = std::span<const uint64_t>;

  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(entries_.size()); }

  [[nodiscard]] Key key(uint32_t slot) const {
    return {keys_.data() + entries_[slot].offset, entries_[slot].size};
  }

  /// Call it before `find`. It hashes the key, and starts to fetch its bucket.
  void prepare_to_find(Key key);

  /// The slot that holds exactly `key`, if any.
  [[nodiscard]] std::optional<uint32_t> find(Key key) const;

  /// Starts to fetch what `key` will read.
  void prefetch_entry(uint32_t slot) const { __builtin_prefetch(&entries_[slot]); }

  /// Empties the table if it has no room for a key of that many words.
  void make_room(size_t words);

  /// Gives the next slot to `key`, which the last `find` did not find and for which there is room.
  uint32_t insert(Key key);

  void clear();

 private:
  struct Entry {
    uint32_t hash;
    uint32_t offset;
    uint32_t size;
  };

  bool grow_to(size_t bytes);
  void link(uint32_t slot);

  std::vector<Entry> entries_;
  std::vector<uint16_t> buckets_;  ///< Open addressing; a slot plus one, or 0 if empty.
  std::vector<uint64_t> keys_;
  size_t granted_bytes_ = 0;
  uint32_t hash_ = 0;
};

}  // namespace kerntap::record
