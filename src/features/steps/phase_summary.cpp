#include "features/steps/phase_summary.hpp"

#include <algorithm>
#include <map>

#include "features/steps/breakdown.hpp"
#include "query/sums/quantile.hpp"

namespace kerntap::tool {
namespace {

double launches_each(const Phase& phase) {
  return static_cast<double>(phase.steady_launches) / static_cast<double>(phase.steady_count);
}

/// Ranks and runs of one program differ a little in their launches.
bool is_same_phase(const PhaseSummary& known, const ProcessSteps& own, const Phase& phase) {
  const auto [fewer, more] = std::minmax({known.launches_each, launches_each(phase)});
  constexpr double kManyLaunches = 16;
  return known.members.back().first != &own && known.range == phase.range &&
         (!phase.range.empty() ||
          (more <= 1.1 * fewer &&
           (fewer >= kManyLaunches || known.kernel->symbol == phase.kernel->symbol)));
}

std::optional<std::pair<double, double>> drift_of(const std::vector<double>& first_third,
                                                  const std::vector<double>& last_third) {
  constexpr size_t kLeastSteps = 5;
  if (first_third.size() < kLeastSteps) {
    return std::nullopt;
  }
  const auto exceeds = [](const std::vector<double>& slow, const std::vector<double>& fast) {
    return median(slow) > 1.05 * median(fast) && quantile(slow, 0.25) > quantile(fast, 0.75);
  };
  return exceeds(first_third, last_third) || exceeds(last_third, first_third)
             ? std::optional(std::pair(median(first_third), median(last_third)))
             : std::nullopt;
}

void measure_phase(const read::Trace& trace, PhaseSummary& summary) {
  std::vector<double> times;
  std::vector<double> first_third;
  std::vector<double> last_third;
  std::map<size_t, uint64_t> most_in_run;
  double total_ns = 0;
  for (const auto& [own, number] : summary.members) {
    const Phase& phase = own->phases[number];
    summary.count += phase.count;
    summary.steady_count += phase.steady_count;
    total_ns += static_cast<double>(phase.steady_ns);
    uint64_t& most = most_in_run[trace.run_of(*own->process)];
    most = std::max(most, phase.steady_count);
    const auto begin = std::ssize(times);
    for (const Step& step : own->steps) {
      if (step.is_steady && step.phase == number) {
        times.push_back(step.each_ns());
      }
    }
    const auto third = (std::ssize(times) - begin) / 3;
    first_third.insert(first_third.end(), times.begin() + begin, times.begin() + begin + third);
    last_third.insert(last_third.end(), times.end() - third, times.end());
  }
  for (const auto& [run, steps] : most_in_run) {
    summary.steps_in_series += static_cast<double>(steps);
  }
  summary.mean_ns = total_ns / static_cast<double>(summary.steady_count);
  summary.median_ns = median(times);
  summary.p10_ns = quantile(times, 0.1);
  summary.p90_ns = quantile(times, 0.9);
  summary.min_ns = std::ranges::min(times);
  summary.max_ns = std::ranges::max(times);
  summary.drift_ns = drift_of(first_third, last_third);
}

int64_t warm_up_of(const read::Trace& trace, const Steps& steps) {
  std::map<size_t, int64_t> longest_ns;
  for (const ProcessSteps& own : steps.processes) {
    int64_t& longest = longest_ns[trace.run_of(*own.process)];
    longest = std::max(longest, own.warm_up_ns);
  }
  int64_t total_ns = 0;
  for (const auto& [run, time_ns] : longest_ns) {
    total_ns = saturating_add(total_ns, time_ns);
  }
  return total_ns;
}

}  // namespace

double PhaseSummary::saving_ns(const Change& change) const {
  double saving = 0;
  double steps = 0;
  for (const Replay& replay : replays) {
    saving += replay.saving_ns(change);
    steps += static_cast<double>(replay.stretch().steps);
  }
  return saving / std::max(steps, 1.0);
}

size_t StepSummary::place_of(const ProcessSteps& own, uint16_t phase) const {
  const auto has_it = [&](const PhaseSummary& summary) {
    return std::ranges::binary_search(summary.members, std::pair(&own, phase));
  };
  return static_cast<size_t>(std::ranges::find_if(phases, has_it) - phases.begin());
}

StepSummary summarize_steps(const read::Trace& trace, std::shared_ptr<const Steps> steps,
                            std::vector<StepStretch> stretches) {
  StepSummary summary{
      .steps = std::move(steps),
      .stretches = std::make_shared<const std::vector<StepStretch>>(std::move(stretches))};
  std::vector<PhaseSummary>& phases = summary.phases;
  for (const ProcessSteps& own : summary.steps->processes) {
    for (uint16_t number = 0; const Phase& phase : own.phases) {
      auto known = std::ranges::find_if(
          phases, [&](const PhaseSummary& one) { return is_same_phase(one, own, phase); });
      if (known == phases.end()) {
        known = phases.insert(
            known,
            {.range = phase.range, .kernel = phase.kernel, .launches_each = launches_each(phase)});
      }
      known->members.emplace_back(&own, number++);
    }
  }
  for (PhaseSummary& phase : phases) {
    measure_phase(trace, phase);
  }
  // A loop on a device comes before one on the CPU, which may only be preparing its input.
  std::ranges::stable_sort(phases, std::greater(), [](const PhaseSummary& phase) {
    return std::pair(uses_device(*phase.members.front().first->process),
                     phase.mean_ns * phase.steps_in_series);
  });
  for (const StepStretch& stretch : *summary.stretches) {
    phases[summary.place_of(*summary.steps->of(*stretch.process), stretch.phase)]
        .replays.emplace_back(stretch);
  }
  for (PhaseSummary& phase : phases) {
    phase.breakdown = break_down(phase.replays);
  }
  summary.lacks_start = trace.is_excerpt() ||
                        std::ranges::any_of(summary.steps->processes, [](const ProcessSteps& own) {
                          return own.process->header().reuse_errno != 0;
                        });
  summary.warm_up_ns = warm_up_of(trace, *summary.steps);
  return summary;
}

}  // namespace kerntap::tool
