// Turns the records of one issue lane into launches, and keeps track of the spans around them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "read/joins/extras.hpp"
#include "read/joins/issue_cursor.hpp"
#include "read/joins/lane_slots.hpp"
#include "read/joins/open_marks.hpp"
#include "read/joins/open_ranges.hpp"
#include "read/joins/span_scout.hpp"
#include "read/joins/waiting.hpp"
#include "read/parts/part_plan.hpp"

namespace kerntap::read {

/// It is a source for Merge, whose items are the lane's launches, beginnings and ends in order of
/// time. Before its part begins, it only rebuilds the open spans.
class IssueSource {
 public:
  enum class Delivery : uint8_t {
    kNothing,
    kIssued,    ///< A launch whose outcome is in another lane.
    kComplete,  ///< A CPU launch, which needs none.
  };

  IssueSource(const PartPlan& plan, const Lane& lane, const Waiting& waiting, const Extras& extras);

  /// Call it when the lane may have grown.
  void resume() { scout_.forget_unended(); }

  bool advance();
  [[nodiscard]] int64_t key() const { return time_ns_; }

  /// Applies the item to `ranges` and the lane's marks, or sets `launch` to it. Call it once.
  Delivery deliver(OpenRanges& ranges, Launch& launch);

 private:
  /// What `advance` has found.
  enum class Step : uint8_t {
    kRecord,
    kMissingEnd,  ///< The innermost mark's end was lost, or never came.
    kEndOfWindow,
  };

  bool fetch_record();
  bool take_record();
  bool take_launch();
  bool take_begin();
  bool find_end();

  [[nodiscard]] std::optional<int64_t> trace_time(std::optional<int64_t> stored_ns) const {
    return stored_ns ? std::optional(process_.trace_time(*stored_ns)) : std::nullopt;
  }
  void start_launch(Launch& launch, const Kernel& kernel, OpenRanges& ranges) const;
  Delivery deliver_launch(OpenRanges& ranges, Launch& launch);
  void join_team(OpenRanges& ranges);
  Delivery begin_mark(OpenRanges& ranges, Launch& launch);
  Delivery begin_cpu_launch(OpenMarks::Mark& mark, Launch& launch);
  Delivery end_mark(OpenRanges& ranges, Launch& launch);
  void end_cpu_launch(Launch& launch) const;
  void end_window(OpenRanges& ranges);

  const PartPlan& plan_;
  const Process& process_;
  const Waiting& waiting_;
  const Extras& extras_;
  LaneStretch stretch_;
  IssueCursor cursor_;
  LaneSlots slots_;
  SpanScout scout_;
  OpenMarks marks_;
  std::vector<uint64_t> detached_;  ///< The open ones, if the window ends before the lane does.
  uint64_t marks_tid_ = 0;          ///< The thread that OpenRanges knows to have these marks.
  Position metered_ = 0;

  bool has_record_ = false;  ///< Whether the cursor is on a record that is still to be taken.
  bool is_own_ = false;      ///< Whether that record belongs to the part.
  bool is_over_ = false;     ///< Whether the part has ended before the lane has.
  bool after_gap_ = false;   ///< Whether the ends of the open marks may have been lost.
  bool at_front_ = true;     ///< Whether a span that is said to be still open is news.
  bool awaits_end_ = false;  ///< Whether the item is a young mark, which may end any moment.

  Step step_ = Step::kRecord;
  uint64_t tid_ = 0;
  int64_t time_ns_ = 0;
  std::optional<SpanEnding> ending_;
};

}  // namespace kerntap::read
