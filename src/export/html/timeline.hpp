// A whole trace along time, in a bounded number of blocks.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <variant>
#include <vector>

#include "features/report/imbalance.hpp"
#include "query/lanes.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// A launch, a call, a range or a build; or several that are next to each other.
struct TimeBlock {
  using Subject =
      std::variant<const read::Kernel*, std::shared_ptr<const read::RangePath>, const read::Build*>;

  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  int64_t busy_ns = 0;
  uint64_t count = 1;
  // Of the one that stands for all: one that went wrong if there is any, and else the longest.
  read::Status status = read::Status::kDone;
  int64_t duration_ns = 0;
  uint64_t id = 0;  ///< 0 unless it is a launch or its call.
  Subject subject;
};

struct Timeline {
  struct Limits {
    size_t blocks = 120'000;
    size_t rows = 8192;  ///< At most half of the blocks.
    size_t rows_of_lane = 24;
  };

  /// In order of time. They overlap only in the last row that a lane may have.
  using Row = std::vector<TimeBlock>;

  struct LaneRows {
    const read::Process* process = nullptr;
    Lane lane;
    std::vector<Row> rows;  ///< What is nested in a block, or overlaps it, is further down.
  };

  std::vector<LaneRows> lanes;  ///< From the top.
  /// Those that fit within this time together share a block. 0 if each has its own.
  int64_t grain_ns = 0;
  // Past the limit: the launches and ranges, and the processes that lack some lane.
  uint64_t left_out = 0;
  std::set<const read::Process*> cut_processes;
};

/// Reads the whole trace. Where not all lanes fit, those of the weightiest `processes` do.
Timeline make_timeline(read::Trace& trace, std::span<const ProcessSummary> processes,
                       const Timeline::Limits& limits = {});

}  // namespace kerntap::tool
