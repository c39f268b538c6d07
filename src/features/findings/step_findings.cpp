// The findings of a program that has steps. They go by its steady state, and each says how much
// shorter its remedy would make a step.
#include <algorithm>
#include <set>

#include "features/findings/growing_memory.hpp"
#include "features/findings/host_delays.hpp"
#include "features/findings/launch_findings.hpp"

namespace kerntap::tool {
namespace {

/// A delay must put this share of a step at stake, and this much of the whole run.
constexpr double kLeastStepShare = 0.05;
constexpr double kLeastRunStakeNs = 1e6;

const Finding::HostDelay* delay_of(const Finding& finding) {
  return std::get_if<Finding::HostDelay>(&finding.evidence);
}

/// The time that a finding about launches wastes in the sampled steps of a phase.
double wasted_in(const PhaseSummary& phase, const Finding& finding) {
  double wasted_ns = 0;
  for (const Replay& replay : phase.replays) {
    const StepStretch& stretch = replay.stretch();
    for (size_t index = 0; index < stretch.launches.size(); ++index) {
      if (const auto share = finding.wasted.find(stretch.tags[index]);
          share != finding.wasted.end()) {
        const TimedLaunch& launch = stretch.launches[index];
        wasted_ns += share->second * static_cast<double>(launch.end_ns - launch.start_ns);
      }
    }
  }
  return wasted_ns;
}

/// A trace without host calls hides the program's waits, which a replay would take for the host's
/// own work.
bool can_replay_faster_kernels(const PhaseSummary& phase) {
  return phase.breakdown && phase.breakdown->device != nullptr &&
         phase.replays.front().stretch().process->catalog().has_host_calls();
}

/// The steps of a phase's sample that ran one after the other.
double sampled_in_series(const PhaseSummary& phase, const Breakdown& breakdown) {
  std::set<const read::Process*> sampled;
  for (const Replay& replay : phase.replays) {
    sampled.insert(replay.stretch().process);
  }
  const double side_by_side = static_cast<double>(phase.steady_count) / phase.steps_in_series;
  return static_cast<double>(breakdown.sampled_steps) /
         std::min(side_by_side, static_cast<double>(sampled.size()));
}

/// A remedy helps the steps of the warm-up too.
double all_in_series(const PhaseSummary& phase) {
  return phase.steps_in_series * static_cast<double>(phase.count) /
         static_cast<double>(phase.steady_count);
}

/// Gives the finding to the phase that has most of it, and widens it from the sample to the run.
/// Returns whether it is still worth telling.
bool restate_for_steps(Finding& finding, const StepSummary& steps) {
  double all_ns = 0;
  double most_ns = 0;
  for (size_t place = 0; place < steps.phases.size(); ++place) {
    const double wasted_ns = wasted_in(steps.phases[place], finding);
    all_ns += wasted_ns;
    finding.phase = wasted_ns > most_ns ? place : finding.phase;
    most_ns = std::max(most_ns, wasted_ns);
  }
  const PhaseSummary& phase = steps.phases[finding.phase];
  if (all_ns == 0 || !phase.breakdown) {
    return true;
  }
  const double sampled = sampled_in_series(phase, *phase.breakdown);
  const double step_ns = finding.stake_ns * (most_ns / all_ns) / sampled;
  double hidden_share = 0;
  finding.awaits_input = waits_for_workers(phase);
  if (can_replay_faster_kernels(phase) && !finding.setup.direction) {
    hidden_share = std::max(1 - (saving_of(phase, {.shortens = &finding.wasted}) / step_ns), 0.0);
  }
  finding.step_stake_ns = step_ns * (1 - hidden_share);
  // The slow launches of the warm-up are not among those that such a finding is about.
  const bool is_of_all_steps = !std::holds_alternative<Finding::SlowLaunches>(finding.evidence);
  const double widening = static_cast<double>(is_of_all_steps ? phase.count : phase.steady_count) /
                          static_cast<double>(phase.breakdown->sampled_steps);
  finding.stake_ns *= (1 - hidden_share) *
                      (is_of_all_steps ? all_in_series(phase) : phase.steps_in_series) / sampled;
  finding.count = static_cast<uint64_t>(whole_ns(widening * static_cast<double>(finding.count)));
  finding.total_ns *= widening;
  if (hidden_share > 0.5) {
    finding.hidden_ns = step_ns;
    return step_ns >= kLeastStepShare * phase.mean_ns;
  }
  return true;
}

/// The share of a step that a delay must put at stake.
double least_share_for(const Finding::HostDelay& delay) {
  const IdleCause cause = delay.culprit.cause;
  // Every step has some work on the host.
  if (cause == IdleCause::kHostBusy || cause == IdleCause::kHostUnseen) {
    return 2 * kLeastStepShare;
  }
  // One wait in a step is usual, such as for the loss. Many waits are nearly always a mistake, so
  // they are reported at a smaller cost.
  constexpr double kManyWaits = 4;
  const bool keeps_waiting = cause == IdleCause::kWait && delay.count_in_step >= kManyWaits;
  return keeps_waiting ? 0.4 * kLeastStepShare : kLeastStepShare;
}

/// The delays of one phase that are worth telling.
std::vector<Finding> telling_delays(const PhaseSummary& phase, size_t place) {
  std::vector<Finding> delays = find_host_delays(phase);
  const double idle_ns = phase.breakdown ? phase.breakdown->idle_ns : 0;
  double largest_ns = 0;
  for (Finding& finding : delays) {
    finding.phase = place;
    // The host can save no more than the device waits for it.
    finding.step_stake_ns = std::min(finding.step_stake_ns.value_or(0), idle_ns);
    finding.stake_ns = *finding.step_stake_ns * all_in_series(phase);
    largest_ns = std::max(largest_ns, finding.step_stake_ns.value_or(0));
  }
  // A problem matters if it will once the largest one is gone.
  const double step_ns = phase.breakdown ? phase.breakdown->each_ns : 0;
  const double rest_ns = std::max(step_ns - largest_ns, step_ns / 4);
  std::erase_if(delays, [&](const Finding& finding) {
    const double stake_ns =
        std::max(finding.step_stake_ns.value_or(0), delay_of(finding)->saving_alone_ns);
    const double share = least_share_for(*delay_of(finding));
    // One or two gaps that nothing explains are more likely the machine's than the program's.
    const bool is_by_chance =
        delay_of(finding)->culprit.cause == IdleCause::kHostUnseen && finding.count < 3;
    return is_by_chance || stake_ns < share * (stake_ns == largest_ns ? step_ns : rest_ns) ||
           finding.stake_ns < kLeastRunStakeNs;
  });
  return delays;
}

/// The short gaps that a wait or an allocation causes are not also the fault of small launches.
std::optional<Finding> small_launches_of(const PhaseSummary& phase, size_t place,
                                         std::span<const Finding> delays) {
  std::optional<Finding> finding =
      phase.breakdown ? find_small_launches(phase.breakdown->idle) : std::nullopt;
  if (!finding || !phase.breakdown) {
    return std::nullopt;
  }
  const auto steps = static_cast<double>(phase.breakdown->sampled_steps);
  const double gaps_ns = finding->stake_ns / steps;
  double stake_ns = gaps_ns;
  for (const Finding& delay : delays) {
    using Kind = Finding::HostDelay::Kind;
    if (const Kind kind = delay_of(delay)->kind;
        kind == Kind::kSynchronization || kind == Kind::kAllocation) {
      stake_ns -= delay.step_stake_ns.value_or(0);
    }
  }
  finding->phase = place;
  finding->step_stake_ns = stake_ns;
  finding->stake_ns = stake_ns * all_in_series(phase);
  finding->framework = framework_of(*phase.members.front().first->process);
  return stake_ns >= 2 * kLeastStepShare * phase.breakdown->each_ns &&
                 finding->stake_ns >= kLeastRunStakeNs
             ? finding
             : std::nullopt;
}

/// What a program does only before or after its steps is worth telling if it is a large part of the
/// whole run, with the time that the program took to start. If it has more launches than all steps,
/// it is no mere preparation for them, and it is compared with their time.
std::vector<Finding> findings_outside(const Activity& whole, const StepSummary& steps,
                                      double steps_ns) {
  constexpr double kLeastRunShare = 0.1;
  const auto run_ns =
      static_cast<double>(std::ranges::max(whole.processes, {}, &read::Interval::end_ns).end_ns);
  double launches_in_steps = 0;
  for (const PhaseSummary& phase : steps.phases) {
    launches_in_steps += phase.launches_each * static_cast<double>(phase.count);
  }
  std::vector<Finding> found = find_launch_findings(whole);
  std::erase_if(found, [&](const Finding& finding) {
    const auto is_in = [&finding](const PhaseSummary& phase) {
      return wasted_in(phase, finding) > 0;
    };
    const bool outnumbers_steps = static_cast<double>(finding.count) > launches_in_steps;
    return finding.stake_ns < kLeastRunShare * (outnumbers_steps ? steps_ns : run_ns) ||
           finding.wasted.empty() || std::ranges::any_of(steps.phases, is_in);
  });
  return found;
}

/// Building one source again and again is the more exact description of compiling in each step.
void merge_builds(std::vector<Finding>& found) {
  const auto builds = std::ranges::find_if(found, [](const Finding& finding) {
    return std::holds_alternative<Finding::RepeatedBuilds>(finding.evidence);
  });
  const auto compiles = std::ranges::find_if(found, [](const Finding& finding) {
    return delay_of(finding) != nullptr &&
           delay_of(finding)->kind == Finding::HostDelay::Kind::kCompile;
  });
  if (builds != found.end() && compiles != found.end()) {
    builds->step_stake_ns = compiles->step_stake_ns;
    builds->phase = compiles->phase;
    builds->origins = compiles->origins;
    found.erase(compiles);
  }
}

}  // namespace

std::vector<Finding> find_step_findings(const Activity& sample, const Activity& whole,
                                        const StepSummary& steps) {
  double steps_ns = 0;
  for (const PhaseSummary& phase : steps.phases) {
    steps_ns += phase.mean_ns * phase.steps_in_series;
  }
  std::vector<Finding> found = findings_outside(whole, steps, steps_ns);
  for (size_t place = 0; place < steps.phases.size(); ++place) {
    std::vector<Finding> delays = telling_delays(steps.phases[place], place);
    if (std::optional<Finding> small = small_launches_of(steps.phases[place], place, delays)) {
      delays.push_back(std::move(*small));
    }
    std::ranges::copy_if(delays, std::back_inserter(found), [&](const Finding& finding) {
      return place == 0 || finding.stake_ns >= kLeastStepShare * steps_ns;
    });
  }
  for (Finding& finding : find_launch_findings(sample)) {
    if (restate_for_steps(finding, steps)) {
      found.push_back(std::move(finding));
    }
  }
  merge_builds(found);
  found = most_at_stake(std::move(found));
  if (std::optional<Finding> growth = find_growing_memory(*steps.steps)) {
    found.push_back(std::move(*growth));
  }
  return found;
}

}  // namespace kerntap::tool
