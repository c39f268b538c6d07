// Finds where in a process's file the launches of a time are, from the chunks' summaries.
#include <algorithm>

#include "read/joins/outcome_source.hpp"
#include "read/parts/lane_cut.hpp"
#include "read/parts/part.hpp"

namespace kerntap::read {
namespace {

using Item = IssueCursor::Item;

/// The lowest id of a launch that may have started at `from_ns` or later, by its outcome.
uint64_t lowest_id_started_from(const Process& process, int64_t from_ns) {
  // An outcome does not say which clock its times are on, so all of them are tried.
  const auto may_be_late = [&](int64_t device_ns) {
    return std::ranges::any_of(process.catalog().clocks(), [=](const auto& clock) {
      return clock.second.to_host_ns(device_ns) >= from_ns;
    });
  };
  uint64_t lowest = UINT64_MAX;
  for (const Lane* lane : process.lanes(format::LaneKind::kOutcomes)) {
    size_t chunk = 0;
    for (; chunk < lane->size() && (*lane)[chunk].final_summary() != nullptr; ++chunk) {
      if (const auto* summary = (*lane)[chunk].final_summary();
          summary->count > 0 && may_be_late(summary->latest_start_ns)) {
        lowest = std::min(lowest, summary->lowest_id);
      }
    }
    OutcomeSource rest(process, *lane);
    for (rest.seek(chunk); rest.advance();) {
      if (rest.key() - process.first_id() < lowest && may_be_late(rest.outcome().device_start_ns)) {
        lowest = rest.key() - process.first_id();
      }
    }
  }
  return lowest;
}

/// The earliest time, as stored, at which the lane issued a launch with that id or a higher one.
int64_t first_issue_from(const Process& process, const Lane& lane, uint64_t id) {
  const auto first = std::ranges::find_if(lane, [id](const Chunk& chunk) {
    const format::ChunkSummary* summary = chunk.final_summary();
    return summary == nullptr || (summary->count > 0 && summary->highest_id >= id);
  });
  IssueCursor cursor({process.path(), lane});
  for (cursor.seek(static_cast<size_t>(first - lane.begin())); cursor.next();) {
    if (cursor.item == Item::kLaunch && cursor.id >= id) {
      return cursor.time_ns;
    }
  }
  return INT64_MAX;
}

/// Adds the times of at least the lane's last `count` launches, or of all that it has.
void add_latest_times(std::vector<int64_t>& times_ns, const Process& process, const Lane& lane,
                      size_t count) {
  const size_t before = times_ns.size();
  IssueCursor cursor({process.path(), lane});
  for (size_t chunk = lane.size(); chunk-- > 0 && times_ns.size() - before < count;) {
    for (cursor.seek(chunk); cursor.next() && cursor.records.chunk() == chunk;) {
      if (cursor.item == Item::kLaunch ||
          (cursor.item == Item::kBegin && cursor.begins_cpu_launch() && !cursor.is_restated())) {
        times_ns.push_back(cursor.time_ns);
      }
    }
  }
}

}  // namespace

Window window_from(const Process& process, int64_t time_ns) {
  // A work that is open at the time would move the cut past launches that are wanted. So the cut
  // goes back to where that work began, at which time another thread may have had one open.
  constexpr int kMostSteps = 8;
  for (int step = 0; step < kMostSteps && can_seek(process); ++step) {
    std::optional<int64_t> earlier_ns;
    for (const Lane* lane : process.lanes(format::LaneKind::kIssues)) {
      // A CPU launch whose beginning was written over comes before any cut, and yet may be wanted.
      if (const Chunk& first = lane->front();
          first.sequence != 0 &&
          (!first.summary || process.trace_time(first.summary->began_ns) >= time_ns)) {
        return {};
      }
      if (const auto began_ns = find_cut(process, *lane, time_ns).work_began_ns) {
        earlier_ns = std::min(earlier_ns.value_or(time_ns), process.trace_time(*began_ns));
      }
    }
    if (!earlier_ns) {
      return {.from_ns = time_ns};
    }
    time_ns = *earlier_ns;
  }
  return {};
}

int64_t time_of_latest(const Process& process, size_t count) {
  // Each launch takes at least one byte. So if `count` exceeds the file's size, the file has fewer
  // launches than that, and there is no need to search.
  if (!can_seek(process) || count == 0 || count > process.header().file_bytes) {
    return INT64_MIN;
  }
  std::vector<int64_t> times_ns;
  for (const Lane* lane : process.lanes(format::LaneKind::kIssues)) {
    add_latest_times(times_ns, process, *lane, count);
    if (times_ns.size() >= count) {
      std::ranges::nth_element(times_ns, times_ns.begin() + static_cast<ptrdiff_t>(count - 1),
                               std::greater());
      times_ns.resize(count);
    }
  }
  return times_ns.size() < count ? INT64_MIN : process.trace_time(times_ns.back());
}

Window window_of_starts(const Process& process, std::optional<int64_t> from_ns,
                        std::optional<int64_t> to_ns) {
  // A launch can seem to start before it was issued, by as much as the clocks are apart.
  constexpr int64_t kClockSlackNs = 10'000'000;
  Window window;
  if (!can_seek(process)) {
    return window;
  }
  if (from_ns) {
    const uint64_t id = lowest_id_started_from(process, *from_ns);
    int64_t issued_ns = *from_ns;
    for (const Lane* lane : process.lanes(format::LaneKind::kIssues)) {
      if (id != UINT64_MAX) {
        issued_ns = std::min(issued_ns, process.trace_time(first_issue_from(process, *lane, id)));
      }
    }
    window = window_from(process, issued_ns);
  }
  if (to_ns && *to_ns < INT64_MAX - kClockSlackNs &&
      (process.header().flags & format::kHasLateLaunches) == 0) {
    window.to_ns = std::max(*to_ns + kClockSlackNs, window.from_ns);
  }
  return window;
}

}  // namespace kerntap::read
