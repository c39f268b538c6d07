#include "query/timed_stretch.hpp"

#include <algorithm>

#include "query/selection.hpp"
#include "read/joins/process_reader.hpp"

namespace kerntap::tool {

TimedStretch find_timed_stretch(std::span<read::Process* const> processes, int64_t asked_ns) {
  TimedStretch stretch;
  int64_t from_ns = asked_ns;
  bool ends_timed = true;
  for (read::Process* process : processes) {
    bool is_timed = true;
    read::ProcessReader reader({process, read::window_from(*process, asked_ns)},
                               read::InFlight::kReport);
    while (reader.advance()) {
      const read::Launch& launch = reader.launch();
      if (launch.recorded_ns < asked_ns) {
        continue;
      }
      ++stretch.launches;
      stretch.last_issue_ns = std::max(stretch.last_issue_ns, launch.recorded_ns);
      // A launch on the CPU always has its time, and so says nothing of the others.
      if (!launch.is_on_its_thread()) {
        from_ns = is_timed ? from_ns : std::max(from_ns, launch.recorded_ns);
        is_timed = !launch.description->is_untimed;
      }
      if (launch.status == read::Status::kUnknown) {
        stretch.settled_ns = std::min(stretch.settled_ns, launch.recorded_ns);
      }
    }
    ends_timed = ends_timed && is_timed;
  }
  if (ends_timed && stretch.launches > 0) {
    stretch.from_ns = from_ns;
  }
  return stretch;
}

std::optional<read::Interval> first_steps(read::Trace& trace,
                                          std::span<read::Process* const> processes,
                                          int64_t from_ns, uint64_t count) {
  Criteria criteria;
  for (const read::Process* process : processes) {
    criteria.pids.push_back(process->pid());
  }
  const Selection selection(trace, criteria);
  if (selection.steps().processes.empty()) {
    return std::nullopt;
  }
  std::optional<read::Interval> times;
  uint64_t taken = 0;
  for (const Step& step : selection.steps().processes.front().steps) {
    if (step.phase != 0 || step.issue_begin_ns < from_ns) {
      continue;
    }
    if (taken >= count) {
      return times;  // The newest step may be only partly issued, so it takes a later one.
    }
    times = {times ? times->start_ns : step.issue_begin_ns, step.issue_end_ns};
    taken += step.count;
  }
  return std::nullopt;
}

}  // namespace kerntap::tool
