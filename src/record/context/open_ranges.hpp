// The ranges of the taps that have begun and not yet ended. A chunk that must stand alone states
// those of its writer again. Any thread may end a range, but nearly always it is the one that began
// it, so each writer has a list of its own, which it changes without a lock.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/layout.hpp"

namespace kerntap::record {

class OpenRanges {
 public:
  struct Beginning {
    uint64_t id = 0;
    uint64_t tid = 0;
    int64_t begin_ns = 0;
    uint64_t id_bound = 0;  ///< The writer's marks with a lower id began before it.
  };
  struct Range : Beginning {
    std::string name;
  };

  /// One writer's outermost ranges. It must live as long as `all`.
  class List {
   public:
    explicit List(OpenRanges& all) : all_(all) {
      const std::scoped_lock lock(all_.mutex_);
      all_.lists_.push_back(this);
    }

    /// Returns false if the list is full.
    bool add(const Beginning& beginning, std::string_view name) {
      const size_t size = size_ < ids_.size() ? size_.load() : still_open().size();
      if (size == ids_.size()) {
        return false;
      }
      ranges_.resize(std::max(ranges_.size(), size + 1));
      static_cast<Beginning&>(ranges_[size]) = beginning;
      ranges_[size].name = name;
      ids_[size].store(beginning.id, std::memory_order_relaxed);
      size_.store(size + 1, std::memory_order_release);
      return true;
    }

    /// Removes a range from whichever list has it. Returns whether that was this one.
    bool remove(uint64_t id) {
      if (const size_t size = size_; size > 0 && ids_[size - 1] == id) {
        size_.store(size - 1, std::memory_order_release);
        return true;
      }
      const std::scoped_lock lock(all_.mutex_);
      for (List* list : all_.lists_) {
        for (std::atomic<uint64_t>& held : std::span(list->ids_).first(list->size_)) {
          if (uint64_t expected = id; held == id && held.compare_exchange_strong(expected, 0)) {
            return list == this;
          }
        }
      }
      return false;
    }

    /// In the order in which they began. The view lasts until the next `add`.
    std::span<const Range> still_open() {
      const std::scoped_lock lock(all_.mutex_);
      size_t kept = 0;
      for (size_t index = 0; index < size_; ++index) {
        if (ids_[index] != 0) {
          std::swap(ranges_[kept], ranges_[index]);
          ids_[kept].store(ranges_[kept].id, std::memory_order_relaxed);
          ++kept;
        }
      }
      size_ = kept;
      return std::span(ranges_).first(kept);
    }

   private:
    OpenRanges& all_;
    std::atomic<size_t> size_ = 0;
    std::vector<Range> ranges_;
    /// The id of each of `ranges_`, or 0 if it has ended out of turn. Other threads use only these.
    std::array<std::atomic<uint64_t>, format::kMaxMarkDepth> ids_{};
  };

 private:
  std::mutex mutex_;
  std::vector<List*> lists_;
};

}  // namespace kerntap::record
