// The selected launches, ranges, host calls, gaps and steps along time, in a bounded number of
// blocks.
//
// Each lane has rows of blocks. When there are too many blocks, neighbours that fit within a time,
// the grain, become one block, and the grain grows until few enough remain. A block keeps a copy of
// the one launch that stands for it, so that the page can describe it without reading the trace
// again. Blocks in the close-up are never joined.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <variant>
#include <vector>

#include "export/html/close_up.hpp"
#include "features/report/report.hpp"
#include "query/lanes.hpp"
#include "query/selection.hpp"

namespace kerntap::tool {

inline bool is_slow(const Step& step, const PhaseSummary& phase) {
  return step.is_steady && phase.is_slow(step.each_ns());
}

/// A step, and how it stands among all steps.
struct RankedStep {
  Step step;
  size_t phase = 0;  ///< Its place in StepSummary::phases.
  bool is_slow = false;
};

/// A launch, a call, a range, a build, a gap or a step; or several that are next to each other.
struct TimeBlock {
  using Subject =
      std::variant<const read::Build*, std::shared_ptr<const read::Launch>,
                   std::shared_ptr<const read::RangePath>, std::shared_ptr<const LabelledGap>,
                   std::shared_ptr<const RankedStep>>;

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
  size_t close_blocks = CloseUp::kMostBlocks;  ///< Those of the close-up, which come on top.
  bool has_host_calls = true;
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
  CloseUp close_up;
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

  explicit TimelineCollector(const Selection& selection, TimelineLimits limits = {},
                             CloseUp close_up = {});

  [[nodiscard]] TimelineCollector fork(const read::Part& part) const;
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);
  void add(const read::HostCall& call);
  void end_part() { coarsen(); }
  void merge(TimelineCollector&& part);

  /// The summary of the same selection gives the builds and the steps.
  Timeline finish(const Summary& summary, std::span<const LabelledGap> gaps = {});

 private:
  struct OpenLane {
    std::vector<Timeline::Row> rows;
    std::vector<int64_t> free_from_ns;  ///< For each row.
  };

  struct ProcessLanes {
    ProcessSummary summary;
    std::map<Lane, OpenLane> lanes;
    bool is_in_close_up = false;
  };

  TimelineCollector(TimelineLimits limits, ProcessLanes process, read::Interval unjoined)
      : limits_(limits), processes_{std::move(process)}, unjoined_(unjoined) {}

  [[nodiscard]] read::Interval unjoined_in(const ProcessLanes& process) const {
    return process.is_in_close_up ? unjoined_ : read::Interval{};
  }

  OpenLane* lane_for(const Lane& lane);
  TimeBlock* place(const Lane& lane, TimeBlock&& block, size_t first_row = 0);
  TimeBlock* place_in(const ProcessLanes& process, OpenLane& open, Lane::Use use, TimeBlock&& block,
                      size_t first_row);
  void place_late(const read::Process& process, const Lane& lane, TimeBlock&& block);
  void place_steps(const Summary& summary);
  void keep_within_limits();
  void coarsen();
  void drop_lightest_lanes();

  TimelineLimits limits_;
  CloseUp close_up_;
  double least_share_ = 1;  ///< Of the blocks, for each part.
  double all_bytes_ = 1;
  std::map<const read::Process*, read::Ending> endings_;
  std::vector<ProcessLanes> processes_;            ///< A fork has one.
  std::map<const read::Process*, size_t> places_;  ///< Among those.
  Timeline timeline_;                              ///< It gets its lanes at the end.
  read::Interval unjoined_{};  ///< The close-up's times, cut short if they hold too many blocks.
  int64_t grain_ns_ = 0;
  size_t rows_ = 0;
  size_t blocks_ = 0;  ///< Without those of the close-up.
  size_t close_blocks_ = 0;
  /// The lanes that were last used for a launch, and for a call.
  std::array<std::pair<Lane, OpenLane*>, 2> recent_{};
};

}  // namespace kerntap::tool
