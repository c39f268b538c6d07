// A set of address ranges, which tells what kind of memory a pointer refers to.
#pragma once

#include <cstddef>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>

namespace kerntap::opencl {

/// Address ranges, such as shared virtual memory or mapped buffers. Any thread may use it.
class AddressRanges {
 public:
  void add(const void* start, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    sizes_[static_cast<const char*>(start)] = bytes;
  }

  /// Forgets the range that begins at `start`, and returns its size.
  std::optional<size_t> remove(const void* start) {
    const std::scoped_lock lock(mutex_);
    const auto node = sizes_.extract(static_cast<const char*>(start));
    return node ? std::optional(node.mapped()) : std::nullopt;
  }

  bool contains(const void* pointer) {
    const auto* address = static_cast<const char*>(pointer);
    const std::scoped_lock lock(mutex_);
    const auto after = sizes_.upper_bound(address);
    return after != sizes_.begin() && address < std::prev(after)->first + std::prev(after)->second;
  }

 private:
  std::mutex mutex_;
  std::map<const char*, size_t> sizes_;
};

}  // namespace kerntap::opencl
