#include "features/report/steady_state.hpp"

#include <algorithm>

#include "features/report/activity.hpp"
#include "query/scan.hpp"

namespace kerntap::tool {
namespace {

struct SampleCollector {
  bool has_origins;
  StretchCollector stretches;
  ActivityTally activity{has_origins};

  [[nodiscard]] SampleCollector fork(const read::Part& part) const {
    return {has_origins, stretches.fork(part)};
  }
  void add(const read::Launch& launch) { stretches.add(launch, activity.add(launch)); }
  void add(const read::HostCall& call) { stretches.add(call); }
  void end_part() { activity.end_part(); }
  void merge(SampleCollector&& part) {
    stretches.merge(std::move(part.stretches));
    activity.merge(std::move(part.activity));
  }
};

/// Only steps whose launches were all timed can be divided into their parts.
Steps timed_steps(Steps steps, const Summary& summary) {
  for (const ProcessSummary& row : summary.processes) {
    const auto own = std::ranges::find(steps.processes, row.process, &ProcessSteps::process);
    if (own == steps.processes.end()) {
      continue;
    }
    std::erase_if(own->steps,
                  [&row](const Step& step) { return step.issue_end_ns > row.first_untimed_ns; });
    if (std::ranges::none_of(own->steps, &Step::is_steady)) {
      steps.processes.erase(own);
    }
  }
  return steps;
}

}  // namespace

void add_steady_state(Summary& summary, const Selection& selection,
                      std::shared_ptr<const Steps> steps, const Activity& whole) {
  read::Trace& trace = selection.trace();
  const Selection sample(trace,
                         {.steady = true, .steps = choose_sample(timed_steps(*steps, summary))});
  SampleCollector collector{has_origins(trace), StretchCollector(sample)};
  scan(sample, "reading the steady steps", collector);
  const StepSummary& explained =
      summary.steps.emplace(summarize_steps(trace, std::move(steps), collector.stretches.finish()));

  const std::vector<DeviceSummary> devices = collector.activity.finish();
  Activity activity = collector.activity.activity(trace, devices);
  activity.whole_run_setups = whole.setups;
  activity.builds = whole.builds;
  summary.findings = find_step_findings(activity, whole, explained);

  if (summary.view == View::kStep &&
      std::ranges::none_of(summary.processes, &ProcessSummary::has_false_gaps)) {
    IdleFinder finder(selection, {.steps = explained.steps.get()});
    scan(selection, "reading each step", finder);
    summary.idle.steps = finder.finish().steps;
  }
}

}  // namespace kerntap::tool
