// A table that finds a value by a 64-bit hash, and usually reads one cache line to do so. It keeps
// no other part of the key: among a million keys, two share a hash in one run out of 30 million.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace kerntap::record {

/// `Value()` stands for a missing value. The table starts over when it has reached its limit.
template <typename Value>
class HashCache {
 public:
  [[nodiscard]] Value find(uint64_t hash) const { return slots_[index_of(hash)].value; }

  void insert(uint64_t hash, Value value) {
    if (2 * ++size_ > slots_.size()) {
      grow();
    }
    slots_[index_of(hash)] = {hash, value};
  }

  void clear() { *this = HashCache(); }

 private:
  struct Slot {
    uint64_t hash = 0;
    Value value{};
  };

  static constexpr size_t kMostSlots = size_t{1} << 17;

  [[nodiscard]] size_t index_of(uint64_t hash) const {
    const size_t mask = slots_.size() - 1;
    size_t index = hash & mask;
    while (slots_[index].hash != hash && slots_[index].value != Value()) {
      index = (index + 1) & mask;
    }
    return index;
  }

  void grow() {
    if (slots_.size() == kMostSlots) {
      clear();
      size_ = 1;
      return;
    }
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.value != Value()) {
        slots_[index_of(slot.hash)] = slot;
      }
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  size_t size_ = 0;
};

}  // namespace kerntap::record
