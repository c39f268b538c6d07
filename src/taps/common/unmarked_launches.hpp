// Decides when a stream or a queue needs its next progress marker.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "format/settings.hpp"

namespace kerntap::taps {

/// Counts the launches that a stream has been given since its last progress marker.
///
/// A marker goes in front of any call that would leave more than format::kMarkerSpacing launches
/// without one. So two markers have at most that many launches between them, or one graph's replay.
/// Threads that launch into a stream at once may lose a count, but `blame` then does not rely on
/// the stream's order anyway.
class UnmarkedLaunches {
 public:
  /// Whether a marker must come before a call that issues this many launches.
  [[nodiscard]] bool is_due(size_t launches) const {
    return count_.load(std::memory_order_relaxed) + launches > format::kMarkerSpacing;
  }

  /// Call it when the driver has taken launches that were recorded.
  void add(uint64_t last_launch, size_t launches) {
    last_launch_.store(last_launch, std::memory_order_relaxed);
    count_.store(count_.load(std::memory_order_relaxed) + launches, std::memory_order_relaxed);
  }

  /// Makes the next call need a marker, which is to follow `last_launch`.
  void make_due(uint64_t last_launch) {
    last_launch_.store(last_launch, std::memory_order_relaxed);
    count_.store(format::kMarkerSpacing, std::memory_order_relaxed);
  }

  /// Starts the count again. It returns the launch that the new marker follows, or 0 if none does.
  uint64_t take() {
    count_.store(0, std::memory_order_relaxed);
    return last_launch_.exchange(0, std::memory_order_relaxed);
  }

 private:
  std::atomic<uint64_t> count_ = 0;
  std::atomic<uint64_t> last_launch_ = 0;
};

}  // namespace kerntap::taps
