#pragma once

#include <cstdint>

#include "read/launch.hpp"

namespace kerntap::tool {

/// The brief pauses of one device between short launches. It takes launches in order of issue.
class ShortGaps {
 public:
  struct Sums {
    uint64_t count = 0;
    int64_t idle_ns = 0;
    int64_t launches_ns = 0;  ///< The time of the launch after each gap.

    void add(const Sums& other) {
      count += other.count;
      idle_ns += other.idle_ns;
      launches_ns += other.launches_ns;
    }
  };

  /// The gaps before launches that the host issued one by one, and those before a graph's nodes.
  Sums direct;
  Sums in_graphs;

  /// The launch must have a start and a duration.
  void add(const read::Launch& launch, int64_t end_ns) {
    const int64_t duration_ns = launch.duration_ns.value_or(0);
    const bool is_short = duration_ns < kShortLaunchNs;
    const uint64_t gap_ns =
        static_cast<uint64_t>(launch.start_ns.value_or(0)) - static_cast<uint64_t>(last_end_ns_);
    if (is_short && last_was_short_ && gap_ns < kLongestGapNs) {
      (launch.description->is_in_graph ? in_graphs : direct)
          .add({.count = 1, .idle_ns = static_cast<int64_t>(gap_ns), .launches_ns = duration_ns});
    }
    if (end_ns >= last_end_ns_) {
      last_end_ns_ = end_ns;
      last_was_short_ = is_short;
    }
  }

  /// Adds those of another process.
  void add(const ShortGaps& other) {
    direct.add(other.direct);
    in_graphs.add(other.in_graphs);
  }

 private:
  static constexpr int64_t kShortLaunchNs = 100'000;
  /// A longer gap is a pause between frames or requests.
  static constexpr int64_t kLongestGapNs = 10'000'000;

  int64_t last_end_ns_ = INT64_MIN;
  bool last_was_short_ = false;
};

}  // namespace kerntap::tool
