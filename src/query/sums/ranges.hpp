// Adds up the passages through each range, with the launches inside them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "query/grouped_ranges.hpp"
#include "query/sums/tally.hpp"

namespace kerntap::tool {

/// All passages through the ranges of one path, with all that is inside them.
struct RangeSummary : LaunchSums {
  std::shared_ptr<const read::RangePath> path;  ///< Null for the kernels outside every range.
  bool has_counter = false;  ///< Whether a star in its own name stands for a counter.
  uint64_t calls = 0;
  std::optional<int64_t> wall_ns;       ///< Of those that ended.
  std::optional<int64_t> transfers_ns;  ///< Of those given to `add_transfer`.

  void add(const RangeSummary& other);
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a group-by knows the exact type.
  [[nodiscard]] double weight() const;
};

class RangeTally {
 public:
  /// `process` is the one whose launches and ranges it takes. One that only merges needs none.
  explicit RangeTally(size_t most_rows = kMostGroupedRows, const read::Process* process = nullptr)
      : ranges_(most_rows, process) {}

  void add(const read::Launch& launch) { enter(launch.range).LaunchSums::add(launch); }
  void add_transfer(const read::Launch& transfer) {
    add_time(enter(transfer.range).transfers_ns, transfer.self_ns());
  }
  void add(const read::RangeSpan& span);
  /// Looks only at the names of a passage that is not counted.
  void observe(const read::RangeSpan& span) { ranges_.counters().observe(span.path); }
  void merge(RangeTally&& later);

  /// The rows so far, for a caller that groups them together with others.
  GroupedRanges<RangeSummary>& unfinished() {
    leave_to(0);
    return ranges_;
  }

  /// Each range comes before those inside it, and those come in the order first seen. The launches
  /// outside every range come last.
  std::vector<RangeSummary> finish();

  /// After `finish`: nothing if it listed every range, and else the sums of the outermost ranges
  /// that it left out. An inner range that is left out still counts in the range around it.
  [[nodiscard]] const std::optional<RangeSummary>& others() const {
    return ranges_.rows().others();
  }
  /// How often any range was passed through, at any depth and whether or not it is listed.
  [[nodiscard]] uint64_t passages() const { return passages_; }

 private:
  /// A range on the latest path, with what it has gained since it was entered. Leaving it passes
  /// that on to its row and to the range around it, so a launch costs the same at any depth.
  struct EnteredRange {
    std::shared_ptr<const read::RangePath> path;
    RangeSummary gained;
  };

  RangeSummary& enter(const std::shared_ptr<const read::RangePath>& path);
  void leave_to(size_t depth);

  GroupedRanges<RangeSummary> ranges_;
  RangeSummary outside_;
  uint64_t passages_ = 0;
  std::vector<EnteredRange> entered_;  ///< Outermost first.
};

}  // namespace kerntap::tool
