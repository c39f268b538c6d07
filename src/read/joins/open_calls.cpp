#include "read/joins/open_calls.hpp"

#include <algorithm>
#include <optional>

#include "read/joins/issue_cursor.hpp"
#include "read/joins/process_reader.hpp"
#include "read/parts/part.hpp"

namespace kerntap::read {
namespace {

/// When the innermost host call that is open at the end of a lane began, as stored. The last chunk
/// that stands alone begins by stating the spans that were open then.
std::optional<int64_t> open_call_begin(const Process& process, const Lane& lane) {
  const auto run = std::find_if(lane.rbegin(), lane.rend(),
                                [](const Chunk& chunk) { return chunk.stands_alone(); });
  if (run == lane.rend()) {
    return std::nullopt;
  }
  std::vector<std::optional<int64_t>> open;
  IssueCursor cursor({process.path(), lane});
  for (cursor.seek(static_cast<size_t>(lane.rend() - run) - 1); cursor.next();) {
    if (cursor.records.take_gap()) {
      open.clear();
    }
    if (cursor.item == IssueCursor::Item::kBegin) {
      open.push_back(cursor.begins_host_call() ? std::optional(cursor.time_ns) : std::nullopt);
    } else if (cursor.item == IssueCursor::Item::kEnd && !open.empty()) {
      open.pop_back();
    }
  }
  std::erase(open, std::nullopt);
  return open.empty() ? std::nullopt : open.back();
}

}  // namespace

std::vector<Launch> open_host_calls(Process& process) {
  if (process.counter(KERNTAP_COUNTER_LOST_HOST_CALLS) > 0 || process.cut_bytes() > 0) {
    return {};
  }
  std::vector<int64_t> begins_ns;
  for (const Lane* lane : process.lanes(format::LaneKind::kIssues)) {
    if (const std::optional<int64_t> stored_ns = open_call_begin(process, *lane)) {
      begins_ns.push_back(process.trace_time(*stored_ns));
    }
  }
  std::ranges::sort(begins_ns);
  begins_ns.erase(std::ranges::unique(begins_ns).begin(), begins_ns.end());

  // Only a reader that passes a call's beginning knows its line and the ranges around it.
  std::vector<Launch> calls;
  for (const int64_t begin_ns : begins_ns) {
    const auto take = [&calls, begin_ns](const Launch& call) {
      if (call.recorded_ns == begin_ns && !call.duration_ns && !call.abandoned) {
        calls.push_back(call);
      }
    };
    const Window window{window_from(process, begin_ns).from_ns, format::wrapping_add(begin_ns, 1)};
    ProcessReader reader({&process, window}, InFlight::kReport, {.on_host_span = take});
    while (reader.advance()) {
    }
  }
  return calls;
}

}  // namespace kerntap::read
