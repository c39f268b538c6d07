#include "analysis/selection.hpp"

#include <algorithm>
#include <queue>
#include <vector>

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
  for (const auto& process : twin.processes()) {
    for (read::ProcessReader reader(*process, read::InFlight::kReport); reader.advance();) {
      if (filter.admits(reader.launch())) {
        latest.emplace(reader.launch().recorded_ns, reader.launch().id);
      }
      if (latest.size() > *last) {
        latest.pop();
        has_more = true;
      }
    }
  }
  if (has_more) {
    first_ = latest.empty() ? Place(INT64_MAX, UINT64_MAX) : latest.top();
  }
}

bool Selection::admits(const read::Process& process) const {
  return criteria_.pids.empty() || std::ranges::count(criteria_.pids, process.pid()) > 0;
}

bool Selection::overlaps(int64_t begin_ns, int64_t end_ns) const {
  return end_ns >= std::max(criteria_.from_ns.value_or(INT64_MIN), first_.first) &&
         begin_ns < criteria_.to_ns.value_or(INT64_MAX);
}

void Selection::read(read::Process& process, const Visitor& visitor) {
  const auto on_range = [&](const read::RangeSpan& span) {
    if (overlaps(span.begin_ns, span.duration_ns ? span.begin_ns + *span.duration_ns : INT64_MAX)) {
      visitor.on_range(span);
    }
  };
  for (read::ProcessReader reader(process, read::InFlight::kReport,
                                  {.on_range = on_range, .contents = visitor.wants_contents});
       reader.advance(); ++launches_read_) {
    const read::Launch& launch = reader.launch();
    if (Place(launch.recorded_ns, launch.id) >= first_ && filter_.admits(launch)) {
      visitor.on_launch(launch);
    }
  }
}

}  // namespace kerntap::analysis
