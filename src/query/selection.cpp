#include "query/selection.hpp"

#include <algorithm>
#include <queue>
#include <vector>

#include "query/durations.hpp"
#include "read/process_reader.hpp"

namespace kerntap::tool {

Selection::Selection(read::Trace& trace, Criteria criteria, std::optional<size_t> last)
    : trace_(trace), criteria_(std::move(criteria)), has_count_(last.has_value()) {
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

read::Window Selection::window(const read::Process& /*process*/) const {
  return {};
}

std::vector<read::Part> Selection::parts() const {
  return whole_processes();
}

std::vector<read::Part> Selection::whole_processes() const {
  std::vector<read::Part> parts;
  for (const auto& process : trace_.processes()) {
    if (admits(*process)) {
      parts.push_back({.process = process.get(), .window = window(*process)});
    }
  }
  return parts;
}

void Selection::read(const read::Part& part, const Visitor& visitor) const {
  Filter filter(criteria_);
  const bool takes_all = is_everything();
  const auto on_range = [&](const read::RangeSpan& span) {
    if (takes_all || (overlaps(span.begin_ns, span.duration_ns) && filter.admits(span.path))) {
      visitor.on_range(span);
    }
  };
  uint64_t taken = 0;
  for (read::ProcessReader reader(*part.process, read::InFlight::kReport,
                                  {.on_range = on_range, .contents = visitor.wants_contents});
       reader.advance();) {
    const read::Launch& launch = reader.launch();
    if (takes_all || (Place(launch.recorded_ns, launch.id) >= first_ && filter.admits(launch))) {
      visitor.on_launch(launch);
      ++taken;
    }
  }
  launches_taken_ += taken;
}

}  // namespace kerntap::tool
