#include "export/html/timeline.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

#include "query/durations.hpp"
#include "read/process_reader.hpp"

namespace kerntap::tool {
namespace {

using read::Status;

/// Times from a damaged file are brought within this, so that no difference of two overflows.
constexpr int64_t kFarthestNs = int64_t{1} << 60;

TimeBlock block_at(int64_t begin_ns, std::optional<int64_t> duration_ns, Status status) {
  begin_ns = std::clamp(begin_ns, -kFarthestNs, kFarthestNs);
  const int64_t length_ns = std::clamp<int64_t>(duration_ns.value_or(0), 0, kFarthestNs);
  return {.begin_ns = begin_ns,
          .end_ns = begin_ns + length_ns,
          .busy_ns = length_ns,
          .status = status,
          .duration_ns = length_ns};
}

/// Adds a block to a row's last one, if both fit within the grain.
bool merges_into(Timeline::Row& row, TimeBlock& next, int64_t grain_ns) {
  if (grain_ns == 0 || row.empty()) {
    return false;
  }
  TimeBlock& last = row.back();
  const int64_t begin_ns = std::min(last.begin_ns, next.begin_ns);
  const int64_t end_ns = std::max(last.end_ns, next.end_ns);
  if (end_ns - begin_ns > grain_ns) {
    return false;
  }
  const auto weight = [](const TimeBlock& block) {
    return std::tuple(block.status == Status::kFailed, block.status == Status::kUnknown,
                      block.duration_ns);
  };
  const int64_t busy_ns = saturating_add(last.busy_ns, next.busy_ns);
  const uint64_t count = last.count + next.count;
  if (weight(next) > weight(last)) {
    last = std::move(next);
  }
  last.begin_ns = begin_ns;
  last.end_ns = end_ns;
  last.busy_ns = busy_ns;
  last.count = count;
  return true;
}

class TimelineMaker {
 public:
  explicit TimelineMaker(const Timeline::Limits& limits) : limits_(limits) {}

  void read(read::Process& process) {
    process_ = &process;
    own_lanes_.clear();
    const auto on_range = [this](const read::RangeSpan& span) { add(span); };
    for (read::ProcessReader reader(process, read::InFlight::kReport, {.on_range = on_range});
         reader.advance();) {
      add(reader.launch());
    }
    for (const read::Build& build : process.catalog().builds()) {
      TimeBlock block = block_at(build.start_ns, build.duration_ns, build.status());
      block.subject = &build;
      place({Lane::Use::kBuilds}, std::move(block));
    }
  }

  Timeline finish() {
    coarsen();
    for (Filling& filling : lanes_) {
      std::erase_if(filling.rows, [](const Timeline::Row& row) { return row.empty(); });
      timeline_.lanes.push_back(std::move(static_cast<Timeline::LaneRows&>(filling)));
    }
    std::ranges::stable_sort(timeline_.lanes, {}, [](const Timeline::LaneRows& one) {
      return std::tuple(one.process->rank(), one.process->first_id(), one.lane.place());
    });
    return std::move(timeline_);
  }

 private:
  struct Filling : Timeline::LaneRows {
    std::vector<int64_t> free_from_ns;  ///< For each row.
  };

  void add(const read::Launch& launch) {
    const auto block_from = [&launch](int64_t begin_ns, std::optional<int64_t> duration_ns) {
      TimeBlock block = block_at(begin_ns, duration_ns, launch.status);
      block.id = launch.id;
      block.subject = &launch.kernel();
      return block;
    };
    const bool is_mark = launch.is_on_its_thread();
    if (is_mark || (launch.start_ns && launch.duration_ns)) {
      place(Lane::of(launch),
            block_from(launch.start_ns.value_or(launch.recorded_ns), launch.duration_ns), 0,
            launch.status == Status::kUnknown && !launch.duration_ns);
    } else {
      place({Lane::Use::kUntimed}, block_from(launch.recorded_ns, 0));
    }
    if (!is_mark && launch.host_ns()) {
      place({Lane::Use::kCalls, launch.recorded_tid}, block_from(launch.recorded_ns, 0));
    }
  }

  /// A range is known only when it is over, so after those inside it.
  void add(const read::RangeSpan& span) {
    TimeBlock block = block_at(span.begin_ns, span.duration_ns,
                               span.duration_ns ? Status::kDone : Status::kUnknown);
    block.subject = span.path;
    place({Lane::Use::kRanges, span.tid}, std::move(block), span.path->depth - 1,
          !span.duration_ns);
  }

  void place(const Lane& lane, TimeBlock block, size_t first_row = 0, bool never_ends = false) {
    Filling* filling = filling_of(lane);
    if (filling == nullptr) {
      timeline_.cut_processes.insert(process_);
      timeline_.left_out += lane.use != Lane::Use::kCalls ? 1 : 0;
      return;
    }
    const bool is_of_instants = lane.use == Lane::Use::kCalls || lane.use == Lane::Use::kUntimed;
    const size_t index = is_of_instants ? 0 : free_row(*filling, first_row, block.begin_ns);
    int64_t& free_from_ns = filling->free_from_ns[index];
    free_from_ns = never_ends ? INT64_MAX : std::max(free_from_ns, block.end_ns);
    if (Timeline::Row& row = filling->rows[index]; !merges_into(row, block, timeline_.grain_ns)) {
      row.push_back(std::move(block));
      ++blocks_;
    }
    while (blocks_ > limits_.blocks) {
      timeline_.grain_ns = coarser(timeline_.grain_ns);
      coarsen();
    }
  }

  /// 100 ns, 200 ns, 500 ns, 1 µs and so on.
  static int64_t coarser(int64_t grain_ns) {
    int64_t digit = grain_ns;
    while (digit >= 10) {
      digit /= 10;
    }
    const int64_t half_ns = digit == 2 ? grain_ns / 2 : 0;
    return std::max<int64_t>(100, saturating_add(saturating_add(grain_ns, grain_ns), half_ns));
  }

  /// Null for a new lane past the limit.
  Filling* filling_of(const Lane& lane) {
    if (const auto known = own_lanes_.find(lane); known != own_lanes_.end()) {
      return known->second;
    }
    if (rows_ >= limits_.rows) {
      return nullptr;
    }
    ++rows_;
    return own_lanes_[lane] = &lanes_.emplace_back(
               Filling{{process_, lane, std::vector<Timeline::Row>(1)}, {INT64_MIN}});
  }

  size_t free_row(Filling& filling, size_t first_row, int64_t begin_ns) {
    for (size_t index = 0; index < limits_.rows_of_lane; ++index) {
      if (index == filling.rows.size()) {
        if (rows_ >= limits_.rows) {
          break;
        }
        ++rows_;
        filling.rows.emplace_back();
        filling.free_from_ns.push_back(INT64_MIN);
      }
      if (index >= first_row && filling.free_from_ns[index] <= begin_ns) {
        return index;
      }
    }
    return filling.rows.size() - 1;
  }

  /// Puts each row in order, and merges what the grain allows.
  void coarsen() {
    blocks_ = 0;
    for (Filling& filling : lanes_) {
      for (Timeline::Row& row : filling.rows) {
        if (!std::ranges::is_sorted(row, {}, &TimeBlock::begin_ns)) {
          std::ranges::stable_sort(row, {}, &TimeBlock::begin_ns);
        }
        for (TimeBlock& block : std::exchange(row, {})) {
          if (!merges_into(row, block, timeline_.grain_ns)) {
            row.push_back(std::move(block));
          }
        }
        blocks_ += row.size();
      }
    }
  }

  Timeline::Limits limits_;
  Timeline timeline_;
  std::deque<Filling> lanes_;
  const read::Process* process_ = nullptr;
  std::map<Lane, Filling*> own_lanes_;
  size_t rows_ = 0;
  size_t blocks_ = 0;
};

}  // namespace

Timeline make_timeline(read::Trace& trace, std::span<const ProcessSummary> processes,
                       const Timeline::Limits& limits) {
  const read::Step step = trace.reading("drawing the timeline");
  // A summary has the trace's processes in their order.
  std::vector<size_t> order(processes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [processes](size_t place) { return processes[place].weight(); });
  TimelineMaker maker(limits);
  for (const size_t place : order) {
    maker.read(*trace.processes().at(place));
  }
  return maker.finish();
}

}  // namespace kerntap::tool
