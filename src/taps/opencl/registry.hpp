// A map from OpenCL handles for the objects that every launch looks up.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "taps/common/handle_map.hpp"

namespace kerntap::opencl {

/// One `T` for each handle ever seen. None is freed: when the driver reuses a handle, its `T` is
/// set up again. So releases need not be counted, and most look-ups take no lock.
template <typename T>
class Registry {
 public:
  /// Null if the handle was never seen.
  T* find(const void* handle) {
    std::atomic<Entry*>& recent = recent_[taps::spread(taps::key_of(handle))];
    Entry* entry = recent.load(std::memory_order_acquire);
    if (entry == nullptr || entry->first != handle) {
      const std::scoped_lock lock(mutex_);
      const auto found = entries_.find(handle);
      if (found == entries_.end()) {
        return nullptr;
      }
      entry = &*found;
      recent.store(entry, std::memory_order_release);
    }
    return &entry->second;
  }

  /// Calls `set_up` on the handle's `T` before any other thread can find it for the first time.
  template <typename SetUp>
  T& assign(const void* handle, SetUp set_up) {
    const std::scoped_lock lock(mutex_);
    T& value = entries_[handle];
    set_up(value);
    return value;
  }

  std::vector<T*> all() {
    std::vector<T*> values;
    const std::scoped_lock lock(mutex_);
    values.reserve(entries_.size());
    for (Entry& entry : entries_) {
      values.push_back(&entry.second);
    }
    return values;
  }

 private:
  using Entry = std::pair<const void* const, T>;

  std::array<std::atomic<Entry*>, 256> recent_{};
  std::mutex mutex_;
  std::unordered_map<const void*, T> entries_;
};

}  // namespace kerntap::opencl
