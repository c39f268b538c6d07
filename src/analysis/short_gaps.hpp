#pragma once

#include <cstdint>

namespace kerntap::analysis {

/// The brief pauses of one device between short launches. It takes launches in order of issue.
struct ShortGaps {
  static constexpr int64_t kShortLaunchNs = 100'000;
  /// A longer one is a pause between frames or requests.
  static constexpr int64_t kLongestGapNs = 10'000'000;

  uint64_t count = 0;
  int64_t idle_ns = 0;
  int64_t launches_ns = 0;  ///< Of the launch after each gap.

  int64_t last_end_ns = INT64_MIN;
  bool last_was_short = false;

  void add(int64_t start_ns, int64_t end_ns, int64_t duration_ns) {
    const bool is_short = duration_ns < kShortLaunchNs;
    const uint64_t gap_ns = static_cast<uint64_t>(start_ns) - static_cast<uint64_t>(last_end_ns);
    if (is_short && last_was_short && gap_ns < kLongestGapNs) {
      ++count;
      idle_ns += static_cast<int64_t>(gap_ns);
      launches_ns += duration_ns;
    }
    if (end_ns >= last_end_ns) {
      last_end_ns = end_ns;
      last_was_short = is_short;
    }
  }

  /// Adds those of another process.
  void add(const ShortGaps& other) {
    count += other.count;
    idle_ns += other.idle_ns;
    launches_ns += other.launches_ns;
  }
};

}  // namespace kerntap::analysis
