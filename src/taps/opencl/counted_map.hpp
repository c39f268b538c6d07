// A map from OpenCL handles that follows the program's retain and release calls.
#pragma once

#include <atomic>
#include <memory>

#include "taps/common/handle_map.hpp"

namespace kerntap::opencl {

/// Attaches a `T` to some of the program's objects, and destroys it when the program releases its
/// last reference. That matters for a `T` that holds objects of the driver, which would keep their
/// context alive. Until the map gets its first entry, a look-up takes no lock.
template <typename T>
class CountedMap {
 public:
  std::shared_ptr<T> find(const void* handle) {
    return any_.load(std::memory_order_acquire) ? entries_.find(taps::key_of(handle)).value
                                                : nullptr;
  }

  /// `references` counts only if the handle has no entry yet.
  void assign(const void* handle, std::shared_ptr<T> value, long references = 1) {
    const Entry old = entries_.find(taps::key_of(handle));
    entries_.assign(taps::key_of(handle),
                    {std::move(value), old.value ? old.references : references});
    any_ = true;
  }

  /// Removes the handle's entry, and returns whether there was one.
  bool erase(const void* handle) { return entries_.take(taps::key_of(handle)).value != nullptr; }

  void retain(const void* handle) { change(handle, 1); }
  void release(const void* handle) { change(handle, -1); }

 private:
  struct Entry {
    std::shared_ptr<T> value;
    long references = 0;
  };

  void change(const void* handle, long by) {
    if (const std::shared_ptr<T> outlives_lock = find(handle)) {
      entries_.update(taps::key_of(handle),
                      [by](Entry& entry) { return (entry.references += by) > 0; });
    }
  }

  std::atomic<bool> any_ = false;
  taps::HandleMap<Entry> entries_;
};

}  // namespace kerntap::opencl
