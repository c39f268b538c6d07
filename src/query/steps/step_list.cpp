#include "query/steps/step_list.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "query/sums/quantile.hpp"

namespace kerntap::tool {
namespace {

/// The first entries are never combined, since the warm-up is among them.
constexpr size_t kSeparateEntries = 128;

void absorb(Step& entry, const Step& later) {
  entry.count += later.count;
  entry.launches += later.launches;
  entry.issue_end_ns = later.issue_end_ns;
  entry.end_ns = later.end_ns;
  entry.lacks_end = later.lacks_end;
}

/// How many of a phase's first entries are its warm-up. The later half shows what is normal.
size_t warm_up_entries(const std::vector<Step*>& entries) {
  std::vector<double> later;
  for (const Step* step : entries | std::views::drop(entries.size() / 2)) {
    later.push_back(step->each_ns());
  }
  const double slowest_ns = std::ranges::max(later);
  const double slow_ns = 1.25 * quantile(later, 0.9);
  const double fast_ns = quantile(later, 0.1) / 1.5;
  // A compile may come after a few ordinary steps, as when a framework begins to use graphs.
  constexpr double kLeastCompileNs = 20e6;
  size_t count = 1;
  for (size_t index = 0; index < entries.size(); ++index) {
    const double time_ns = entries[index]->each_ns();
    if (!entries[index]->is_steady ||
        (index <= entries.size() / 3 && time_ns > (3 * slowest_ns) + kLeastCompileNs)) {
      count = index + 1;
    }
  }
  while (count < entries.size() / 2 &&
         (entries[count]->each_ns() > slow_ns || entries[count]->each_ns() < fast_ns)) {
    ++count;
  }
  // A slow loader shows only after the batches that it had fetched ahead are used up.
  const double mean_ns =
      std::reduce(later.begin(), later.end()) / static_cast<double>(later.size());
  size_t longest_fast_run = 0;
  for (size_t run = 0; const double time_ns : later) {
    run = time_ns < 0.8 * mean_ns ? run + 1 : 0;
    longest_fast_run = std::max(longest_fast_run, run);
  }
  size_t fast_end = count;
  while (fast_end <= entries.size() / 3 && entries[fast_end]->each_ns() < 0.8 * mean_ns) {
    ++fast_end;
  }
  return fast_end - count > (2 * longest_fast_run) + 1 && fast_end <= entries.size() / 3 ? fast_end
                                                                                         : count;
}

void set_unfinished_aside(ProcessSteps& found) {
  const auto first =
      std::ranges::find(found.steps | std::views::reverse, false, &Step::lacks_end).base();
  found.unfinished.assign(first, found.steps.end());
  found.steps.erase(first, found.steps.end());
  for (const Step& step : found.unfinished) {
    found.phases[step.phase].count -= step.count;
  }
}

/// Sets the warm-up aside, and adds up the steady steps of each phase.
void settle_phases(ProcessSteps& found) {
  std::vector<std::vector<Step*>> entries(found.phases.size());
  for (Step& step : found.steps) {
    entries[step.phase].push_back(&step);
  }
  for (size_t number = 0; number < entries.size(); ++number) {
    const size_t warm_up = entries[number].empty() ? 0 : warm_up_entries(entries[number]);
    Phase& phase = found.phases[number];
    for (size_t index = 0; Step* step : entries[number]) {
      step->is_steady = index++ >= warm_up;
      if (step->is_steady) {
        phase.steady_count += step->count;
        phase.steady_launches += step->launches;
        phase.steady_ns += step->duration_ns();
      }
    }
  }
}

/// Orders the phases by their time, and removes those that hardly matter. A short loop that ends
/// before the main one is warm is a part of the warm-up.
void keep_main_phases(ProcessSteps& found) {
  std::vector<uint16_t> order(found.phases.size());
  std::iota(order.begin(), order.end(), 0);
  const auto computes = [](const Phase& phase) {
    return phase.kernel->kind == KERNTAP_KIND_KERNEL;
  };
  std::ranges::stable_sort(order, std::greater(), [&](uint16_t number) {
    return std::pair(computes(found.phases[number]), found.phases[number].steady_ns);
  });
  std::vector<uint64_t> after_warm_up(order.size());
  for (bool is_warm = false; const Step& step : found.steps) {
    is_warm |= step.is_steady && step.phase == order.front();
    after_warm_up[step.phase] += is_warm ? step.count : 0;
  }
  constexpr uint16_t kRemoved = UINT16_MAX;
  std::vector<uint16_t> new_numbers(order.size(), kRemoved);
  std::vector<Phase> kept;
  for (const uint16_t number : order) {
    const Phase& phase = found.phases[number];
    const int64_t least_ns = found.phases[order.front()].steady_ns /
                             (2 * after_warm_up[number] > phase.count ? 200 : 10);
    if (phase.steady_count >= 2 && phase.steady_ns >= least_ns &&
        (kept.empty() || computes(phase))) {
      new_numbers[number] = static_cast<uint16_t>(kept.size());
      kept.push_back(phase);
    }
  }
  found.phases = std::move(kept);
  for (Step& step : found.steps) {
    step.phase = new_numbers[step.phase];
  }
  std::erase_if(found.steps, [](const Step& step) { return step.phase == kRemoved; });
}

}  // namespace

void StepList::Sums::add(Issues more) {
  issues += more.size();
  for (const Issue& issue : more) {
    launches += issue.launches;
    end_ns = std::max(end_ns, sane(issue.end_ns));
    is_warm_up |= issue.is_warm_up;
    is_untimed |= issue.is_untimed;
  }
}

uint16_t StepList::add_phase(Phase phase) {
  phases_.push_back(std::move(phase));
  leads_ns_.push_back(0);
  return static_cast<uint16_t>(phases_.size() - 1);
}

void StepList::count(Issues issues) {
  for (const Issue& issue : issues) {
    if (!first_ns_) {
      first_ns_ = sane(issue.start_ns);
    }
    if (!issue.is_tuning) {
      launches_ += issue.launches;
      launches_ns_ += static_cast<double>(sane(issue.end_ns) - sane(issue.start_ns));
    }
  }
}

void StepList::add_others(Issues issues) {
  count(issues);
  others_.add(issues);
}

void StepList::add_step(uint16_t phase, Issues issues) {
  const double earlier_ns = launches_ns_;
  count(issues);
  Sums sums;
  sums.add(issues);
  phases_[phase].launches += sums.launches;
  phases_[phase].launches_ns += launches_ns_ - earlier_ns;
  Step step{.number = phases_[phase].count++,
            .phase = phase,
            .is_steady = !sums.is_warm_up,
            .is_untimed = sums.is_untimed,
            .lacks_end = issues.back().lacks_end,
            .launches = sums.launches,
            .issue_begin_ns = issues.front().issue_ns,
            .issue_end_ns = sane(issues.back().last_issue_ns) + 1,
            .begin_ns = sane(issues.front().start_ns)};
  constexpr size_t kFewIssues = 8;
  if (last_ && last_->phase == phase && others_.issues <= std::max(last_issues_ / 2, kFewIssues)) {
    last_->launches += others_.launches;
    last_->issue_end_ns = step.issue_begin_ns;
    last_->end_ns = std::max(last_->end_ns, others_.end_ns);
    leads_ns_[phase] = step.begin_ns - last_->end_ns;
    step.begin_ns = last_->end_ns;
  } else if (last_) {
    // The time since other work may hold more than this step's wait for its input.
    const int64_t pause_ns = step.begin_ns - std::max(last_->end_ns, others_.end_ns);
    step.begin_ns -= std::max<int64_t>(std::min(pause_ns, leads_ns_[phase]), 0);
  }
  step.end_ns = std::max(step.begin_ns, sums.end_ns);
  file_last();
  last_ = step;
  last_issues_ = issues.size();
  others_ = {};
}

void StepList::file_last() {
  if (!last_) {
    return;
  }
  if (steps_.size() > kSeparateEntries && steps_.back().count < stride_ &&
      last_->follows(steps_.back())) {
    absorb(steps_.back(), *last_);
    return;
  }
  steps_.push_back(*last_);
  if (steps_.size() >= most_entries_ + kSeparateEntries) {
    halve();
  }
}

/// Combines neighbouring entries. Where too few are neighbours, as in a program that changes its
/// phase all the time, the later half gives up every other entry.
void StepList::halve() {
  stride_ = std::min(2 * stride_, uint32_t{1} << 30);
  size_t kept = kSeparateEntries + 1;
  for (size_t index = kept; index < steps_.size(); ++index) {
    Step& entry = steps_[kept - 1];
    if (steps_[index].follows(entry) && entry.count + steps_[index].count <= stride_) {
      absorb(entry, steps_[index]);
    } else {
      steps_[kept++] = steps_[index];
    }
  }
  steps_.resize(kept);
  if (kept > kSeparateEntries + (3 * most_entries_ / 4)) {
    size_t index = 0;
    std::erase_if(steps_, [&index](const Step& /*step*/) {
      ++index;
      return index > kSeparateEntries && index % 4 < 2;
    });
  }
}

std::optional<ProcessSteps> StepList::finish(const read::Process& process, HostWaits& waits) {
  file_last();
  if (steps_.empty()) {
    return std::nullopt;
  }
  waits.spread_over(steps_, process.overwritten_launches() > 0);
  ProcessSteps found{.process = &process, .phases = std::move(phases_), .steps = std::move(steps_)};
  set_unfinished_aside(found);
  settle_phases(found);
  keep_main_phases(found);
  uint64_t launches = 0;
  double time_ns = 0;
  for (const Phase& phase : found.phases) {
    launches += phase.launches;
    time_ns += phase.launches_ns;
  }
  // A loop of copies is the program's step only if the program does little else.
  const bool is_minor_copying = !found.phases.empty() &&
                                found.phases[0].kernel->kind != KERNTAP_KIND_KERNEL &&
                                10 * launches < 9 * launches_;
  if (found.phases.empty() || is_minor_copying ||
      (found.phases[0].range.empty() && 3 * launches < launches_ && 3 * time_ns < launches_ns_)) {
    return std::nullopt;
  }
  const auto first_steady = std::ranges::find_if(found.steps, &Step::is_steady);
  found.warm_up_ns = std::max<int64_t>(first_steady->begin_ns - first_ns_.value_or(0), 0);
  found.steps.shrink_to_fit();
  return found;
}

}  // namespace kerntap::tool
