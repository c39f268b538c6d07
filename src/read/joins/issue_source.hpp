#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "read/file/lane_cursor.hpp"
#include "read/joins/mark_scout.hpp"
#include "read/joins/open_marks.hpp"
#include "read/joins/open_ranges.hpp"
#include "read/joins/waiting.hpp"
#include "read/launch.hpp"
#include "read/process.hpp"

namespace kerntap::read {

/// The launches, ranges and marks of one issue lane, in order of time. A source for Merge.
class IssueSource {
 public:
  enum class Delivery : uint8_t {
    kNothing,
    kIssued,    ///< A launch whose outcome is in another lane.
    kComplete,  ///< A CPU launch, which needs none.
  };

  IssueSource(Process& process, const Lane& lane, const Waiting& waiting)
      : process_(process),
        waiting_(waiting),
        cursor_(process.path(), lane, process.damage_tally()) {
    cursor_.count_on_meter();
  }

  /// Call it when the lane may have grown.
  void resume() { scout_.forget_unended(); }

  bool advance();
  [[nodiscard]] int64_t key() const { return time_ns_; }

  /// Applies the item to `ranges` and the lane's marks, or sets `launch` to it. Call it once.
  Delivery deliver(OpenRanges& ranges, Launch& launch);

 private:
  bool take_record();
  bool take_mark_begin();
  bool take_launch();
  void take_description();
  bool find_mark_end();

  [[nodiscard]] int64_t trace_time(int64_t stored_ns) const {
    return format::wrapping_add(stored_ns, process_.host_offset_ns());
  }
  void start_launch(Launch& launch, const Kernel& kernel, OpenRanges& ranges) const;
  void deliver_launch(OpenRanges& ranges, Launch& launch);
  void join_team(OpenRanges& ranges);
  Delivery begin_mark(OpenRanges& ranges, Launch& launch);
  Delivery end_mark(OpenRanges& ranges, Launch& launch);
  void end_cpu_launch(Launch& launch) const;

  Process& process_;
  const Waiting& waiting_;
  LaneCursor cursor_;
  std::vector<std::shared_ptr<Description>> slots_;
  std::shared_ptr<Description> no_description_ = std::make_shared<Description>();
  MarkScout scout_;
  OpenMarks marks_;
  uint64_t marks_tid_ = 0;  ///< The thread that OpenRanges knows to have these marks.
  uint64_t marks_begun_ = 0;
  bool has_record_ = false;  ///< Whether the cursor is on a record that is still to be taken.
  bool after_gap_ = false;   ///< Whether the ends of the open marks may have been lost.
  bool at_front_ = true;     ///< Whether a mark that is said to be still open is news.
  bool awaits_end_ = false;  ///< Whether the item is a young mark, which may end any moment.

  // The item.
  format::RecordKind kind_ = format::RecordKind::kThread;
  uint64_t tid_ = 0;
  int64_t time_ns_ = 0;
  uint64_t id_ = 0;
  format::LaunchRecord launch_;
  format::RangeBeginRecord range_begin_;
  format::RangeEndRecord range_end_;
  format::MarkBeginRecord mark_;
  std::optional<MarkEnding> ending_;
};

}  // namespace kerntap::read
