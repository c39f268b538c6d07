// Finds the account of a mark by its name, in a few instructions for a short name.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace kerntap::record {

/// A name within a scope. Its first bytes, padded with zeros, are all of a short name, so most
/// names are told apart by their contents without a loop over them.
struct NameKey {
  static constexpr size_t kShortBytes = 2 * sizeof(uint64_t);

  NameKey() = default;
  NameKey(uint64_t first, uint64_t second, uint64_t within)
      : head(first), tail(second), scope(within) {}
  NameKey(std::string_view name, uint64_t within) : scope(within) {
    if (name.size() > sizeof head) {
      const size_t size = std::min(name.size(), kShortBytes);
      head = load<uint64_t>(name, 0);
      tail = load<uint64_t>(name, size - sizeof tail) >> (8 * (kShortBytes - size));
      scope |= name.size() > kShortBytes ? kLong : 0;
    } else if (name.size() >= sizeof(uint32_t)) {
      take<uint32_t>(name);
    } else if (name.size() >= sizeof(uint16_t)) {
      take<uint16_t>(name);
    } else if (!name.empty()) {
      take<uint8_t>(name);
    }
  }

  bool operator==(const NameKey&) const = default;

  [[nodiscard]] bool is_long() const { return (scope & kLong) != 0; }

  uint64_t head = 0;
  uint64_t tail = 0;
  uint64_t scope = 0;

 private:
  static constexpr uint64_t kLong = uint64_t{1} << 63;

  template <typename Word>
  static uint64_t load(std::string_view name, size_t at) {
    Word word = 0;
    std::memcpy(&word, name.data() + at, sizeof word);
    return word;
  }

  /// Two words that may overlap.
  template <typename Word>
  void take(std::string_view name) {
    const size_t last = name.size() - sizeof(Word);
    head = load<Word>(name, 0) | (load<Word>(name, last) << (8 * last));
  }
};

/// Finds entries, which have a `key` and a `name` and which it does not own. For one thread.
template <typename Entry>
class NameTable {
 public:
  [[nodiscard]] Entry* find(const NameKey& key, std::string_view name) const {
    return search(key, hash(key, name),
                  [&](const Entry& entry) { return !key.is_long() || entry.name == name; });
  }

  /// The same for a name of at most kShortBytes.
  [[nodiscard]] Entry* find_short(const NameKey& key) const {
    return search(key, hash(key), [](const Entry& /*entry*/) { return true; });
  }

  void add(Entry& entry) {
    if (4 * (size_ + 1) > places_.size()) {
      std::vector<Entry*> old(2 * places_.size());
      old.swap(places_);
      mask_ = places_.size() - 1;
      for (Entry* moved : old) {
        place(moved);
      }
    }
    place(&entry);
    ++size_;
  }

 private:
  template <typename HasName>
  [[nodiscard]] Entry* search(const NameKey& key, size_t at, HasName has_name) const {
    for (;; ++at) {
      Entry* entry = places_[at & mask_];
      if (entry == nullptr || (entry->key == key && has_name(*entry))) [[likely]] {
        return entry;
      }
    }
  }

  static size_t hash(const NameKey& key) {
    // Both halves of the product, so that the low bits depend on every byte.
    const auto product = __uint128_t{key.head + key.scope + (2 * key.tail)} * 0x9e3779b97f4a7c15U;
    return static_cast<size_t>(product >> 64) ^ static_cast<size_t>(product);
  }

  static size_t hash(const NameKey& key, std::string_view name) {
    return hash(key) ^ (key.is_long() ? std::hash<std::string_view>()(name) : 0);
  }

  void place(Entry* entry) {
    if (entry != nullptr) {
      size_t at = hash(entry->key, entry->name);
      while (places_[at & mask_] != nullptr) {
        ++at;
      }
      places_[at & mask_] = entry;
    }
  }

  std::vector<Entry*> places_ = std::vector<Entry*>(64);
  size_t mask_ = places_.size() - 1;
  size_t size_ = 0;
};

}  // namespace kerntap::record
