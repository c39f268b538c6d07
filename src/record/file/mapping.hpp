#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <utility>

namespace kerntap::record {

/// A writable shared mapping of part of a file. Stores to it survive SIGKILL.
class Mapping {
 public:
  Mapping() = default;

  /// Maps the range, or stays empty and sets errno. `offset` need not be a multiple of a page.
  Mapping(int descriptor, size_t offset, size_t bytes)
      : lead_(offset % static_cast<size_t>(getpagesize())), length_(lead_ + bytes) {
    void* start = mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                       static_cast<off_t>(offset - lead_));
    if (start != MAP_FAILED) {
      start_ = static_cast<char*>(start);
      // A forked child gets a file of its own, and must not keep this one locked.
      madvise(start_, length_, MADV_DONTFORK);
    }
  }

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(lead_, other.lead_);
    std::swap(length_, other.length_);
    return *this;
  }
  ~Mapping() {
    if (start_ != nullptr) {
      munmap(start_, length_);
    }
  }

  /// Faults all pages in at once, which is cheaper than one by one. It returns false where a store
  /// would have raised SIGBUS. Linux before 5.14 ignores it.
  [[nodiscard]] bool prefault() const {
    if (madvise(start_, length_, MADV_POPULATE_WRITE) == 0 || errno != EFAULT) {
      return true;
    }
    errno = ENOSPC;
    return false;
  }

  [[nodiscard]] bool empty() const { return start_ == nullptr; }
  [[nodiscard]] char* data() const { return start_ + lead_; }

 private:
  char* start_ = nullptr;
  size_t lead_ = 0;
  size_t length_ = 0;
};

}  // namespace kerntap::record
