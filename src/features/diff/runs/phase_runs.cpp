#include "features/diff/runs/phase_runs.hpp"

#include <algorithm>
#include <numeric>

namespace kerntap::tool {
namespace {

/// A phase of the trace, while the phases of its processes are being gathered.
struct GatheredPhase {
  const Phase* first = nullptr;
  PhaseSteps steps;
  std::vector<std::pair<const read::Process*, size_t>> members;  ///< With the phase's place there.
  double steady_ns = 0;
};

/// How well a process's phase fits one of the trace. It is 0 if they are different loops.
int fit_of(const GatheredPhase& gathered, const read::Process* process, const Phase& phase) {
  const Phase& first = *gathered.first;
  const auto launches_of = [](const Phase& one) {
    return static_cast<double>(one.steady_launches) / static_cast<double>(one.steady_count);
  };
  if (gathered.members.back().first == process || first.range != phase.range ||
      (phase.range.empty() && !are_within(1.25, launches_of(first), launches_of(phase)))) {
    return 0;
  }
  const bool has_same_kernel = first.kernel != nullptr && phase.kernel != nullptr &&
                               first.kernel->symbol == phase.kernel->symbol;
  return has_same_kernel ? 2 : 1;
}

void add_member(GatheredPhase& gathered, const ProcessSteps& own, size_t place, size_t run) {
  const Phase& phase = own.phases[place];
  PhaseSteps& steps = gathered.steps;
  gathered.members.emplace_back(own.process, place);
  gathered.steady_ns += static_cast<double>(phase.steady_ns);
  steps.range = phase.range;
  ++steps.processes;
  steps.count += phase.count;
  steps.steady_counts[run] += phase.steady_count;
  add_to_run(steps.steady_time, run, phase.steady_ns);
  // The processes of a job warm up side by side.
  RunTime& warm_up = steps.warm_up[run];
  warm_up.measured_ns = warm_up.undisturbed_ns =
      std::max(warm_up.measured_ns, static_cast<double>(own.warm_up_ns));
  const Step* previous = nullptr;
  for (const Step& step : own.steps) {
    if (step.phase == place && step.is_steady) {
      steps.interruptions += previous != nullptr && !step.follows(*previous) ? 1 : 0;
      previous = &step;
    }
  }
}

/// The phases that all of the first `runs` runs have, with the most time first.
std::vector<GatheredPhase> gather_phases(const read::Trace& trace, const Steps& steps,
                                         size_t runs) {
  constexpr size_t kMostGathered = 64;
  std::vector<GatheredPhase> all;
  for (const ProcessSteps& own : steps.processes) {
    const size_t run = trace.run_of(*own.process);
    for (size_t place = 0; run < runs && place < own.phases.size(); ++place) {
      const Phase& phase = own.phases[place];
      if (phase.steady_count == 0) {
        continue;
      }
      const auto fit = [&](const GatheredPhase& one) { return fit_of(one, own.process, phase); };
      if (const auto best = std::ranges::max_element(all, {}, fit);
          best != all.end() && fit(*best) > 0) {
        add_member(*best, own, place, run);
      } else if (all.size() < kMostGathered) {
        add_member(all.emplace_back(GatheredPhase{&phase}), own, place, run);
      }
    }
  }
  std::erase_if(all,
                [runs](const GatheredPhase& one) { return one.steps.steady_counts.size() < runs; });
  std::ranges::stable_sort(all, std::greater(), &GatheredPhase::steady_ns);
  all.resize(std::min(all.size(), PhaseCollector::kMostPhases));
  return all;
}

}  // namespace

PhaseCollector::PhaseCollector(const read::Trace& trace, const DiffScope& scope, const Steps& steps)
    : trace_(&trace), steps_(&steps), runs_(RunCollector(trace, scope).runs()) {
  for (GatheredPhase& phase : gather_phases(trace, steps, runs_)) {
    for (const auto& [process, place] : phase.members) {
      Places& places = places_[process];
      places.resize(steps.of(*process)->phases.size(), kMostPhases);
      places[place] = phases_.size();
    }
    phases_.push_back(std::move(phase.steps));
    collectors_.emplace_back(trace, scope).take_only_steps();
  }
}

PhaseCollector PhaseCollector::fork(const read::Part& part) const {
  PhaseCollector fork;
  fork.is_in_compared_run_ = trace_->run_of(*part.process) < runs_;
  if (const auto places = places_.find(part.process); places != places_.end()) {
    fork.own_steps_ = steps_->of(*part.process);
    fork.own_places_ = &places->second;
    const auto first = std::ranges::find_if(fork.own_steps_->steps, &Step::is_steady);
    fork.steady_from_ns_ =
        first != fork.own_steps_->steps.end() ? first->issue_begin_ns : INT64_MAX;
    for (const RunCollector& collector : collectors_) {
      fork.collectors_.push_back(collector.fork(part));
    }
  }
  return fork;
}

void PhaseCollector::add(const read::Launch& launch) {
  const auto self_ns = static_cast<double>(launch.self_ns().value_or(0));
  const Step* step = own_steps_ != nullptr ? own_steps_->step_at(launch.recorded_ns) : nullptr;
  const size_t place = step != nullptr ? (*own_places_)[step->phase] : kMostPhases;
  if (place < collectors_.size() && step->is_steady) {
    inside_ns_.at(place) += self_ns;
    collectors_[place].add(launch);
  } else if (own_steps_ == nullptr ||
             (place >= collectors_.size() && launch.recorded_ns >= steady_from_ns_)) {
    outside_ns_ += self_ns;
  }
}

/// A range counts for as long as it was open in a phase's steady steps, so one around the whole
/// loop brings no warm-up in.
void PhaseCollector::add(const read::RangeSpan& span) {
  if (own_steps_ == nullptr || !span.duration_ns) {
    return;
  }
  const int64_t end_ns = saturating_add(span.begin_ns, *span.duration_ns);
  const std::vector<Step>& steps = own_steps_->steps;
  std::array<std::optional<read::RangeSpan>, kMostPhases> parts;
  for (auto step = std::ranges::upper_bound(steps, span.begin_ns, {}, &Step::issue_end_ns);
       step != steps.end() && step->issue_begin_ns <= end_ns; ++step) {
    const size_t place = (*own_places_)[step->phase];
    if (place >= collectors_.size() || !step->is_steady) {
      continue;
    }
    const int64_t begin_ns = std::max(span.begin_ns, step->issue_begin_ns);
    std::optional<read::RangeSpan>& part = parts.at(place);
    const int64_t so_far_ns = part ? part->duration_ns.value_or(0) : 0;
    if (!part) {
      part.emplace(span).begin_ns = begin_ns;
    }
    part->duration_ns = saturating_add(
        so_far_ns, format::wrapping_sub(std::min(end_ns, step->issue_end_ns), begin_ns));
  }
  for (size_t place = 0; place < collectors_.size(); ++place) {
    if (const std::optional<read::RangeSpan>& part = parts.at(place)) {
      collectors_[place].add(*part);
    }
  }
}

void PhaseCollector::end_part() {
  std::ranges::for_each(collectors_, &RunCollector::end_part);
}

void PhaseCollector::merge(PhaseCollector&& later) {
  outside_ns_ += later.is_in_compared_run_ ? later.outside_ns_ : 0;
  for (size_t place = 0; place < later.collectors_.size(); ++place) {
    inside_ns_.at(place) += later.inside_ns_.at(place);
    collectors_[place].merge(std::move(later.collectors_[place]));
  }
}

TraceSide PhaseCollector::finish(TraceRuns whole_runs) && {
  const double in_steps_ns = std::reduce(inside_ns_.begin(), inside_ns_.end());
  const double all_ns = std::max(in_steps_ns + outside_ns_, 1.0);
  TraceSide side{.whole_runs = std::move(whole_runs),
                 .share_in_steps = in_steps_ns / all_ns,
                 .share_in_main_phase = std::ranges::max(inside_ns_) / all_ns};
  for (size_t place = 0; place < phases_.size(); ++place) {
    TraceRuns phase = std::move(collectors_[place]).finish();
    // A program that was stopped has fewer steps, but each is whole.
    phase.is_partial = side.whole_runs.has_losses;
    phase.steps = std::move(phases_[place]);
    if (phase.launches > 0) {
      side.phases.push_back(std::move(phase));
    }
  }
  return side;
}

}  // namespace kerntap::tool
