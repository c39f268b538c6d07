#include "analysis/selection.hpp"

#include <algorithm>
#include <queue>
#include <vector>

#include "analysis/durations.hpp"
#include "read/process_reader.hpp"

namespace kerntap::analysis {

Selection::Selection(read::Trace& trace, Criteria criteria, std::optional<size_t> last)
    : trace_(trace), criteria_(std::move(criteria)) {
  if (!last) {
    return;
  }
  // A view of its own, or the damage that it meets would be counted twice.
  read::Trace twin(trace.folder());
  Filter filter(criteria_);
  std::priority_queue<Place, std::vector<Place>, std::greater<>> latest;
  bool has_more = false;
  read::for_each_launch(twin, "finding the last launches", [&](const read::Launch& launch) {
    if (filter.admits(launch)) {
      latest.emplace(launch.recorded_ns, launch.id);
    }
    if (latest.size() > *last) {
      latest.pop();
      has_more = true;
    }
  });
  if (has_more) {
    first_ = latest.empty() ? Place(INT64_MAX, UINT64_MAX) : latest.top();
  }
}

read::Step Selection::reading(const char* activity) const {
  uint64_t bytes = 0;
  for (const auto& process : trace_.processes()) {
    bytes += admits(*process) ? process->launch_bytes() : 0;
  }
  return read::Step(activity, bytes);
}

bool Selection::overlaps(int64_t time_ns, std::optional<int64_t> duration_ns) const {
  return (!duration_ns || saturating_add(time_ns, *duration_ns) >= begin_ns()) &&
         time_ns < criteria_.to_ns.value_or(INT64_MAX);
}

void Selection::read(read::Process& process, const Visitor& visitor) {
  const auto on_range = [&](const read::RangeSpan& span) {
    if (overlaps(span.begin_ns, span.duration_ns)) {
      visitor.on_range(span);
    }
  };
  for (read::ProcessReader reader(process, read::InFlight::kReport,
                                  {.on_range = on_range, .contents = visitor.wants_contents});
       reader.advance();) {
    const read::Launch& launch = reader.launch();
    if (Place(launch.recorded_ns, launch.id) >= first_ && filter_.admits(launch)) {
      visitor.on_launch(launch);
      ++launches_taken_;
    }
  }
}

}  // namespace kerntap::analysis
