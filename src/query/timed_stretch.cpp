#include "query/timed_stretch.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "query/scan.hpp"
#include "query/steps/step_finder.hpp"
#include "read/joins/process_reader.hpp"

namespace kerntap::tool {
namespace {

/// Returns the first `count` steps of a phase that begin at `from_ns` or later. The span holds more
/// than `count` steps if it ends among steps that are listed as one entry.
StepSpan span_in(const ProcessSteps& own, uint16_t phase, int64_t from_ns, uint64_t count) {
  const Phase& loop = own.phases[phase];
  StepSpan span{.each_ns = loop.steady_ns /
                           static_cast<int64_t>(std::max<uint64_t>(loop.steady_count, 1))};
  // The last step is left out, because the program may still be issuing its launches.
  for (const Step& step : std::span(own.steps).first(own.steps.size() - 1)) {
    if (step.phase == phase && step.issue_begin_ns >= from_ns && span.count < count) {
      span.issue_times = {span.count > 0 ? span.issue_times.start_ns : step.issue_begin_ns,
                          step.issue_end_ns};
      span.count += step.count;
    }
  }
  return span;
}

/// The loop of one process that has launched most since some time.
struct BusiestLoop {
  const read::Process* process;
  std::pair<uint64_t, uint64_t> launches;  ///< Those since that time, and all of them.
  StepSpan span;
};

/// Returns one for each process that has a loop among the launches that were issued within `times`.
std::vector<BusiestLoop> loops_within(read::Trace& trace, Criteria criteria, read::Interval times,
                                      int64_t from_ns, uint64_t count) {
  criteria.excerpt = times;
  StepFinder finder(trace);
  scan(Selection(trace, criteria), "finding the steps", finder);
  const Steps steps = finder.finish();
  std::vector<BusiestLoop> loops;
  for (const ProcessSteps& own : steps.processes) {
    std::vector<std::pair<uint64_t, uint64_t>> launches;
    for (const Phase& phase : own.phases) {
      launches.emplace_back(0, phase.launches);
    }
    for (const Step& step : own.steps) {
      launches[step.phase].first += step.issue_begin_ns >= from_ns ? step.launches : 0;
    }
    const auto phase = static_cast<uint16_t>(std::ranges::max_element(launches) - launches.begin());
    loops.push_back({own.process, launches[phase], span_in(own, phase, from_ns, count)});
  }
  return loops;
}

/// A long list joins steps into entries. A stretch that is little longer than the span has them
/// singly.
StepSpan exact_span(read::Trace& trace, const BusiestLoop& loop, uint64_t count) {
  if (loop.span.count <= count) {
    return loop.span;
  }
  constexpr int64_t kMarginSteps = 50;
  const auto [start_ns, end_ns] = loop.span.issue_times;
  const int64_t margin_ns = kMarginSteps * loop.span.each_ns;
  Criteria criteria;
  criteria.pids.push_back(loop.process->pid());
  const std::vector<BusiestLoop> closer =
      loops_within(trace, criteria, {start_ns - margin_ns, end_ns + margin_ns}, start_ns, count);
  return !closer.empty() && closer.front().span.count >= count ? closer.front().span : loop.span;
}

}  // namespace

TimedStretch find_timed_stretch(std::span<read::Process* const> processes, int64_t asked_ns) {
  TimedStretch stretch;
  int64_t from_ns = asked_ns;
  int64_t first_issue_ns = INT64_MAX;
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
      first_issue_ns = std::min(first_issue_ns, launch.recorded_ns);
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
    stretch.from_ns = std::max(from_ns, first_issue_ns);
  }
  return stretch;
}

std::optional<StepSpan> first_steps(read::Trace& trace, std::span<read::Process* const> processes,
                                    int64_t from_ns, uint64_t count) {
  Criteria criteria;
  for (const read::Process* process : processes) {
    criteria.pids.push_back(process->pid());
  }
  const std::vector<BusiestLoop> loops =
      loops_within(trace, criteria, {INT64_MIN, INT64_MAX}, from_ns, count);
  if (loops.empty()) {
    return std::nullopt;
  }
  const BusiestLoop& busiest = *std::ranges::max_element(loops, {}, &BusiestLoop::launches);
  StepSpan all = exact_span(trace, busiest, count);
  for (const BusiestLoop& loop : loops) {
    constexpr uint64_t kMostTimesBusier = 10;
    if (&loop != &busiest && loop.process->alive() &&
        kMostTimesBusier * loop.launches.first > busiest.launches.first) {
      const StepSpan own = exact_span(trace, loop, count);
      all.count = std::min(all.count, own.count);
      all.issue_times = {std::min(all.issue_times.start_ns, own.issue_times.start_ns),
                         std::max(all.issue_times.end_ns, own.issue_times.end_ns)};
    }
  }
  return all;
}

}  // namespace kerntap::tool
