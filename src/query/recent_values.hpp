// A small cache for what would otherwise be worked out again for every launch.
#pragma once

#include <cstdint>
#include <vector>

namespace kerntap::tool {

/// It knows a value by a hash, and forgets it when another hash needs its place.
template <typename Value>
class RecentValues {
 public:
  /// Calls `make` if the hash is not known. The result is valid until the next call.
  template <typename Make>
  const Value& of(uint64_t hash, Make make) {
    entries_.resize(kEntries);
    Entry& entry = entries_[hash % kEntries];
    if (entry.hash != hash) {
      entry = {hash, make()};
    }
    return entry.value;
  }

 private:
  static constexpr size_t kEntries = 1024;

  struct Entry {
    uint64_t hash = 0;
    Value value{};
  };

  std::vector<Entry> entries_;
};

}  // namespace kerntap::tool
