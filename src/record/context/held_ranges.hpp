// Keeps the ranges that begin while recording is paused.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace kerntap::record {

/// The ranges of the taps that began in a pause and are still open. They are written when recording
/// resumes, so that they name what is launched then, while a pause adds nothing to the file.
class HeldRanges {
 public:
  /// Keeps a range of the calling thread, if `is_paused()`.
  template <typename IsPaused>
  bool hold(uint64_t range, std::string_view name, IsPaused is_paused) {
    const std::scoped_lock lock(mutex_);
    if (!is_paused()) {
      return false;
    }
    ranges_.emplace(range, Held{.tid = static_cast<uint64_t>(gettid()), .name = std::string(name)});
    any_ = true;
    return true;
  }

  /// Forgets a range. Returns whether it was held.
  bool drop(uint64_t range) {
    if (!any_) {
      return false;
    }
    const std::scoped_lock lock(mutex_);
    return ranges_.erase(range) > 0;
  }

  /// Hands each range to `write`, those of a thread in order, and then calls `resume`.
  template <typename Write, typename Resume>
  void release(Write write, Resume resume) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [range, held] : ranges_) {
      write(range, held.name, held.tid);
    }
    ranges_.clear();
    any_ = false;
    resume();
  }

 private:
  struct Held {
    uint64_t tid;
    std::string name;
  };

  std::mutex mutex_;
  std::atomic<bool> any_ = false;
  std::map<uint64_t, Held> ranges_;
};

}  // namespace kerntap::record
