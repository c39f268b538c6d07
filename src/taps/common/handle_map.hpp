// A concurrent map from a driver's handles to what a tap knows about them.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace kerntap::taps {

/// A byte that depends on all of `key`, whose own low bits are mostly zero.
constexpr size_t spread(uint64_t key) {
  return (key * 0x9e3779b97f4a7c15U) >> 56;
}

/// What a tap knows about a vendor's handles, safe to use from any thread. It is split into shards,
/// so threads that work on different handles seldom meet. A missing handle gives `Value{}`.
template <typename Value>
class HandleMap {
 public:
  Value find(uint64_t key) {
    Shard& shard = shard_of(key);
    const std::scoped_lock lock(shard.mutex);
    const auto found = shard.values.find(key);
    return found != shard.values.end() ? found->second : Value{};
  }

  void assign(uint64_t key, Value value) {
    Shard& shard = shard_of(key);
    const std::scoped_lock lock(shard.mutex);
    std::swap(shard.values[key], value);  // The old value dies outside the lock.
  }

  /// Calls `keep` on the handle's value, if it has one, and removes the value if that is false.
  template <typename Keep>
  void update(uint64_t key, Keep keep) {
    Shard& shard = shard_of(key);
    const std::scoped_lock lock(shard.mutex);
    const auto found = shard.values.find(key);
    if (found != shard.values.end() && !keep(found->second)) {
      shard.values.erase(found);
    }
  }

  /// Removes and returns the handle's value.
  Value take(uint64_t key) {
    Value taken{};
    update(key, [&taken](Value& value) {
      taken = std::move(value);
      return false;
    });
    return taken;
  }

 private:
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<uint64_t, Value> values;
  };

  Shard& shard_of(uint64_t key) { return shards_[spread(key) % shards_.size()]; }

  std::array<Shard, 16> shards_;
};

inline uint64_t key_of(const void* handle) {
  return reinterpret_cast<uintptr_t>(handle);
}

}  // namespace kerntap::taps
