// The selected launches and ranges along time, in a bounded number of blocks.
//
// Each lane has rows of blocks. When there are too many blocks, neighbours that fit within a time,
// the grain, become one block, and the grain grows until few enough remain. A block keeps a copy of
// the one launch that stands for it, so that the page can describe it without reading the trace
// again.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <variant>
#include <vector>

#include "features/report/report.hpp"
#include "query/lanes.hpp"
#include "query/selection.hpp"

namespace kerntap::tool {

/// A launch, a call, a range or a build; or several that are next to each other.
struct TimeBlock {
  using Subject = std::variant<const read::Build*, std::shared_ptr<const read::Launch>,
                               std::shared_ptr<const read::RangePath>>;

  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  int64_t busy_ns = 0;
  uint64_t count = 1;
  bool never_ends = false;
  // Of the one that stands for all: one that went wrong if there is any, and else the longest.
  read::Status status = read::Status::kDone;
  int64_t duration_ns = 0;
  Subject subject;
};

struct TimelineLimits {
  size_t blocks = 120'000;
  size_t rows = 8192;
  size_t rows_of_lane = 24;
};

struct Timeline {
  /// In order of time. Its blocks overlap only in the last row that a lane may have.
  using Row = std::vector<TimeBlock>;

  struct LaneRows {
    const read::Process* process = nullptr;
    Lane lane;
    std::vector<Row> rows;  ///< What is nested in a block, or overlaps it, is further down.
  };

  std::vector<LaneRows> lanes;  ///< From the top.
  int64_t grain_ns = 0;  ///< The coarsest grain of any stretch. 0 if no block holds several things.
  // Past the limit on rows: the launches and ranges, and the processes that lack some lane.
  uint64_t left_out = 0;
  std::set<const read::Process*> cut_processes;
};

/// A collector; see query/scan.hpp. Where not all lanes fit, it keeps those of the processes with
/// the greatest weight.
class TimelineCollector {
 public:
  /// The launches are described with what their pointers point to.
  static constexpr bool kNeedsContents = true;

  explicit TimelineCollector(const Selection& selection, TimelineLimits limits = {});

  [[nodiscard]] TimelineCollector fork(const read::Part& part) const;
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);
  void end_part() { coarsen(); }
  void merge(TimelineCollector&& part);

  /// The summary of the same scan gives the builds.
  Timeline finish(const Summary& summary);

 private:
  struct OpenLane {
    std::vector<Timeline::Row> rows;
    std::vector<int64_t> free_from_ns;  ///< For each row.
  };

  struct ProcessLanes {
    ProcessSummary summary;
    std::map<Lane, OpenLane> lanes;
  };

  TimelineCollector(TimelineLimits limits, const read::Process* process)
      : limits_(limits), processes_{{.summary = {.process = process}}} {}

  OpenLane* lane_for(const Lane& lane);
  TimeBlock* place(const Lane& lane, TimeBlock&& block, size_t first_row = 0);
  TimeBlock* place_in(OpenLane& open, Lane::Use use, TimeBlock&& block, size_t first_row);
  void keep_within_limits();
  void coarsen();
  void drop_lightest_lanes();

  TimelineLimits limits_;
  double least_share_ = 1;  ///< Of the blocks, for each part.
  double all_bytes_ = 1;
  std::map<const read::Process*, read::Ending> endings_;
  std::vector<ProcessLanes> processes_;  ///< A fork has one.
  Timeline timeline_;                    ///< It gets its lanes at the end.
  int64_t grain_ns_ = 0;
  size_t rows_ = 0;
  size_t blocks_ = 0;
  /// The lanes that were last used for a launch, and for a call.
  std::array<std::pair<Lane, OpenLane*>, 2> recent_{};
};

}  // namespace kerntap::tool
