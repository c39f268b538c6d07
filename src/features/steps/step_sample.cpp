#include "features/steps/step_sample.hpp"

#include <algorithm>

namespace kerntap::tool {
namespace {

constexpr uint64_t kMostSampledLaunches = 200'000;
constexpr uint64_t kMostSampledSteps = 20'000;
constexpr size_t kMostSampledProcesses = 8;
constexpr size_t kStretches = 3;

/// Appends about `most_launches` worth of a phase's steady steps.
void sample_phase(const ProcessSteps& own, uint16_t phase, uint64_t most_launches,
                  std::vector<Step>& chosen) {
  std::vector<const Step*> steady;
  for (const Step& step : own.steps) {
    if (step.is_steady && step.phase == phase) {
      steady.push_back(&step);
    }
  }
  const bool takes_all = own.phases[phase].steady_launches <= most_launches;
  size_t next = 0;
  for (size_t stretch = 0; stretch < kStretches; ++stretch) {
    next =
        takes_all ? next : std::max(next, steady.size() * ((3 * stretch) + 1) / (3 * kStretches));
    for (uint64_t launches = 0;
         next < steady.size() && (takes_all || launches < most_launches / kStretches); ++next) {
      chosen.push_back(*steady[next]);
      launches += steady[next]->launches;
    }
  }
}

/// Empty stretches for all steps of one process.
std::vector<StepStretch> stretches_of(const ProcessSteps& own) {
  std::vector<StepStretch> stretches;
  for (const Step* before = nullptr; const Step& step : own.steps) {
    if (before == nullptr || !step.follows(*before)) {
      stretches.push_back({.process = own.process,
                           .phase = step.phase,
                           .issue_times = {step.issue_begin_ns, 0},
                           .times = {step.begin_ns, 0}});
    }
    StepStretch& stretch = stretches.back();
    stretch.steps += step.count;
    stretch.issue_times.end_ns = step.issue_end_ns;
    stretch.times.end_ns = step.end_ns;
    before = &step;
  }
  return stretches;
}

/// A single step may be larger than the whole sample should be.
bool has_room(StepStretch& stretch, size_t more) {
  stretch.is_cut |=
      stretch.launches.size() + stretch.calls.size() + more > 4 * kMostSampledLaunches;
  return !stretch.is_cut;
}

}  // namespace

std::shared_ptr<const Steps> choose_sample(const Steps& steps) {
  auto sample = std::make_shared<Steps>();
  const size_t count = std::min(steps.processes.size(), kMostSampledProcesses);
  for (size_t index = 0; index < count; ++index) {
    const ProcessSteps& own = steps.processes[index * steps.processes.size() / count];
    ProcessSteps& chosen = sample->processes.emplace_back(ProcessSteps{own.process, own.phases});
    uint64_t all_launches = 1;
    uint64_t all_steps = 1;
    for (const Phase& phase : own.phases) {
      all_launches += phase.steady_launches;
      all_steps += phase.steady_count;
    }
    // Each phase gives the same share of its steps, so that they weigh as they do in the run.
    const double share = std::min(
        static_cast<double>(kMostSampledLaunches) / static_cast<double>(count * all_launches),
        static_cast<double>(kMostSampledSteps) / static_cast<double>(count * all_steps));
    for (size_t phase = 0; phase < own.phases.size(); ++phase) {
      const auto launches = static_cast<double>(own.phases[phase].steady_launches);
      sample_phase(own, static_cast<uint16_t>(phase),
                   kStretches + static_cast<uint64_t>(std::min(share, 1.0) * launches),
                   chosen.steps);
    }
    std::ranges::sort(chosen.steps, {}, &Step::issue_begin_ns);
  }
  return sample;
}

StretchCollector::StretchCollector(const Selection& sample)
    : sample_(sample.criteria().steps.get()) {}

StretchCollector StretchCollector::fork(const read::Part& part) const {
  StretchCollector fork;
  fork.process_ = part.process;
  if (const ProcessSteps* own = sample_->of(*part.process)) {
    fork.uses_device_ = uses_device(*part.process);
    fork.stretches_ = stretches_of(*own);
  }
  return fork;
}

StepStretch* StretchCollector::stretch_at(int64_t time_ns) {
  const auto stretch = std::ranges::upper_bound(
      stretches_, time_ns, {}, [](const StepStretch& one) { return one.issue_times.end_ns; });
  return stretch != stretches_.end() && has_room(*stretch, 1) ? &*stretch : nullptr;
}

void StretchCollector::add(const read::Launch& launch, uint64_t tag) {
  const auto timed = TimedLaunch::of(launch, origins_);
  if (StepStretch* stretch = stretch_at(launch.recorded_ns);
      stretch != nullptr && timed && (launch.device != nullptr || !uses_device_)) {
    stretch->launches.push_back(*timed);
    stretch->tags.push_back(tag);
  }
}

void StretchCollector::add(const read::HostCall& call) {
  const auto timed = TimedCall::of(call.span);
  if (StepStretch* stretch = stretch_at(call.span.recorded_ns); stretch != nullptr && timed) {
    stretch->calls.push_back(*timed);
  }
}

void StretchCollector::merge(StretchCollector&& part) {
  if (std::exchange(process_, part.process_) != part.process_) {
    first_of_process_ = stretches_.size();
    std::ranges::move(part.stretches_, std::back_inserter(stretches_));
    return;
  }
  for (size_t index = first_of_process_; StepStretch& theirs : part.stretches_) {
    StepStretch& own = stretches_[index++];
    own.is_cut |= theirs.is_cut;
    if (has_room(own, theirs.launches.size() + theirs.calls.size())) {
      own.launches.insert(own.launches.end(), theirs.launches.begin(), theirs.launches.end());
      own.tags.insert(own.tags.end(), theirs.tags.begin(), theirs.tags.end());
      own.calls.insert(own.calls.end(), theirs.calls.begin(), theirs.calls.end());
    }
  }
}

std::vector<StepStretch> StretchCollector::finish() {
  std::erase_if(stretches_,
                [](const StepStretch& one) { return one.is_cut || one.launches.empty(); });
  return std::move(stretches_);
}

}  // namespace kerntap::tool
