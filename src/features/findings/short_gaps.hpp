// The brief pauses of a device between short launches, which show that the host cannot keep up.
#pragma once

#include <cstdint>
#include <vector>

#include "query/sums/origins.hpp"
#include "read/launch.hpp"

namespace kerntap::tool {

struct ShortGaps {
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

  Sums direct;      ///< The gaps before launches that the host issued one by one.
  Sums in_graphs;   ///< The gaps before a graph's nodes.
  Origins origins;  ///< Of the launch after each gap, with the time of that gap.
};

/// One of these takes a part's launches on one device, and another merges the parts.
class ShortGapFinder {
 public:
  explicit ShortGapFinder(bool has_origins = false) : origins_(has_origins, kMostOrigins) {}

  /// Takes the launches that have times, in order of issue.
  void add(const read::Launch& launch, int64_t start_ns, int64_t end_ns) {
    const LaunchTimes times{start_ns, end_ns, launch.description->is_in_graph};
    process_ = launch.process;
    if (first_launches_.size() < kHeldBack) {
      first_launches_.push_back(times);
      if (origins_.is_on()) {
        first_origins_.push_back(Origin::of(launch));
      }
    } else if (const std::optional<int64_t> gap_ns = count_gap_before(times)) {
      origins_.add(0, launch, *gap_ns);
    }
    note_end(times);
  }

  void end_part() { origins_.end_part(); }

  void merge(ShortGapFinder&& part) {
    if (part.process_ == nullptr) {
      return;
    }
    if (std::exchange(process_, part.process_) != part.process_) {
      last_ = {};
    }
    for (size_t index = 0; index < part.first_launches_.size(); ++index) {
      const LaunchTimes& times = part.first_launches_[index];
      if (const std::optional<int64_t> gap_ns = count_gap_before(times);
          gap_ns && part.origins_.is_on()) {
        origins_.add(0, {part.first_origins_[index], 1, *gap_ns});
      }
      note_end(times);
    }
    note_end(part.last_);
    origins_.merge(std::move(part.origins_));
    gaps_.direct.add(part.gaps_.direct);
    gaps_.in_graphs.add(part.gaps_.in_graphs);
  }

  ShortGaps finish() { return {gaps_.direct, gaps_.in_graphs, origins_.finish()[0]}; }

 private:
  static constexpr int64_t kShortLaunchNs = 100'000;
  /// A longer gap is a pause between frames or requests.
  static constexpr uint64_t kLongestGapNs = 10'000'000;
  /// Launches of the part before may still run when a part begins, so the gaps before its first
  /// launches are counted when it is merged.
  static constexpr size_t kHeldBack = 4096;
  /// A job has many devices, and each has a finder.
  static constexpr size_t kMostOrigins = 4096;

  struct LaunchTimes {
    int64_t start_ns = INT64_MIN;
    int64_t end_ns = INT64_MIN;
    bool is_in_graph = false;

    [[nodiscard]] bool is_short() const {
      return end_ns != INT64_MIN && end_ns - start_ns < kShortLaunchNs;
    }
  };

  /// Returns the length of the gap, if it counts.
  std::optional<int64_t> count_gap_before(const LaunchTimes& times) {
    const uint64_t gap_ns =
        static_cast<uint64_t>(times.start_ns) - static_cast<uint64_t>(last_.end_ns);
    if (times.is_short() && last_.is_short() && gap_ns < kLongestGapNs) {
      (times.is_in_graph ? gaps_.in_graphs : gaps_.direct)
          .add({.count = 1,
                .idle_ns = static_cast<int64_t>(gap_ns),
                .launches_ns = times.end_ns - times.start_ns});
      return static_cast<int64_t>(gap_ns);
    }
    return std::nullopt;
  }

  void note_end(const LaunchTimes& times) {
    if (times.end_ns >= last_.end_ns) {
      last_ = times;
    }
  }

  ShortGaps gaps_;
  const read::Process* process_ = nullptr;
  LaunchTimes last_;  ///< The launch that ends last.
  std::vector<LaunchTimes> first_launches_;
  std::vector<Origin> first_origins_;  ///< Theirs, if the trace has any.
  OriginTally origins_;
};

}  // namespace kerntap::tool
