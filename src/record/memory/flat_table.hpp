// A hash table whose look-up usually reads one cache line. Between two uses of it, a framework runs
// enough code to push it out of the nearest cache, so the lines that it reads are its whole cost.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace kerntap::record {

/// A value whose `is_used()` is false counts as missing, and is dropped when the table is rebuilt.
template <typename Value>
class FlatTable {
 public:
  /// The key's value, which is `Value()` if it is new. It is valid until the next call.
  Value& operator[](uint64_t key) {
    Slot* slot = &slot_of(key);
    if (slot->key != key) [[unlikely]] {
      if (2 * (filled_ + 1) > slots_.size()) {
        rebuild();
        slot = &slot_of(key);
      }
      slot->key = key;
      ++filled_;
    }
    return slot->value;
  }

  /// Null if it is missing.
  Value* find(uint64_t key) {
    Value& value = slot_of(key).value;
    return value.is_used() ? &value : nullptr;
  }

  /// Calls `visit` with each key and its value.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.value.is_used()) {
        visit(slot.key, slot.value);
      }
    }
  }

  void prefetch(uint64_t key) const { __builtin_prefetch(&slots_[home_of(key)]); }

 private:
  static constexpr uint64_t kNoKey = UINT64_MAX;
  static constexpr size_t kLeastSlots = 1024;

  struct Slot {
    uint64_t key = kNoKey;
    Value value;
  };

  [[nodiscard]] size_t home_of(uint64_t key) const {
    return (key * 0x9e3779b97f4a7c15U) >> std::countl_zero(slots_.size() - 1);
  }

  Slot& slot_of(uint64_t key) {
    const size_t mask = slots_.size() - 1;
    size_t index = home_of(key);
    while (slots_[index].key != key && slots_[index].key != kNoKey) {
      index = (index + 1) & mask;
    }
    return slots_[index];
  }

  /// It leaves room for at least as many new keys as are in use.
  [[gnu::cold, gnu::noinline]] void rebuild() {
    const auto used = static_cast<size_t>(
        std::ranges::count_if(slots_, [](const Slot& slot) { return slot.value.is_used(); }));
    std::vector<Slot> fresh(std::bit_ceil(std::max(4 * used, kLeastSlots)));
    for (const Slot& slot : std::exchange(slots_, std::move(fresh))) {
      if (slot.value.is_used()) {
        slot_of(slot.key) = slot;
      }
    }
    filled_ = used;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kLeastSlots);
  size_t filled_ = 0;
};

}  // namespace kerntap::record
