#include "features/diff/wall_time.hpp"

#include <algorithm>

namespace kerntap::tool {

void ProcessTime::add(const TimedLaunch& launch) {
  const read::Interval& time = launch.time;
  read::Interval& all = launching_ ? *launching_ : launching_.emplace(time);
  double pause_ns =
      std::max(0.0, static_cast<double>(format::wrapping_sub(time.start_ns, all.end_ns)));
  all = {std::min(all.start_ns, time.start_ns), std::max(all.end_ns, time.end_ns)};

  const bool is_kernel = launch.code.first->kind == KERNTAP_KIND_KERNEL;
  pause_ns += is_kernel ? std::exchange(before_transfer_ns_, 0) : 0;
  const auto [entry, is_first] = pauses_.try_emplace(launch.code);
  if (is_first) {
    before_first_launches_ns_ += pause_ns;
  } else if (is_kernel) {
    auto& [longest_ns, second_ns] = entry->second;
    second_ns = std::clamp(pause_ns, second_ns, longest_ns);
    longest_ns = std::max(longest_ns, pause_ns);
  } else {
    before_transfer_ns_ = std::max(before_transfer_ns_, pause_ns);
  }
}

double ProcessTime::warm_up_ns() const {
  double sum_ns = before_first_launches_ns_ + before_transfer_ns_;
  // An autotuner such as XLA's launches a kernel on trial and compiles the real program afterwards,
  // so that pause comes before a later launch. It shows as one pause longer than all the others.
  for (const auto& [kernel, pauses] : pauses_) {
    sum_ns += pauses.longest_ns - pauses.second_ns;
  }
  return sum_ns;
}

void PartTime::add(const read::Launch& launch) {
  const std::optional<int64_t> end_ns = launch.end_ns();
  if (!end_ns || !launch.start_ns) {
    return;
  }
  const ProcessTime::TimedLaunch timed = {
      {*launch.start_ns, *end_ns},
      {&launch.kernel(), launch.fact(KERNTAP_FACT_BLOCK_X).value_or(0)}};
  if (clock_ != WallClock::kProgram) {
    active_.add(timed.time);
  } else if (begins_process_) {
    time_.add(timed);
  } else {
    launches_.push_back(timed);
  }
}

void PartTime::add(const read::RangeSpan& span) {
  if (!span.duration_ns) {
    return;
  }
  const int64_t end_ns = format::wrapping_add(span.begin_ns, *span.duration_ns);
  if (clock_ == WallClock::kProgram) {
    last_range_end_ns_ = std::max(last_range_end_ns_, end_ns);
  } else {
    active_.add({span.begin_ns, end_ns});
  }
}

std::optional<int64_t> RunWallTime::since(std::optional<int64_t> start_ns) const {
  if (!end_ns_) {
    return std::nullopt;
  }
  return std::max<int64_t>(0, format::wrapping_sub(*end_ns_, start_ns.value_or(first_started_ns_)));
}

std::optional<int64_t> RunWallTime::warm_ns() {
  const std::optional<int64_t> all_ns = active_ns();
  if (!all_ns || launching_ns_ <= 0) {
    return std::nullopt;
  }
  const double warm_share = std::clamp(1 - (warm_up_ns_ / launching_ns_), 0.0, 1.0);
  return static_cast<int64_t>(std::clamp(static_cast<double>(*all_ns) * warm_share, 0.0, 9e18));
}

std::optional<int64_t> RunWallTime::active_ns() {
  const std::optional<BusyTime::Totals> totals = active_.totals();
  return totals ? std::optional(totals->busy_ns) : std::nullopt;
}

void WallTimes::add(size_t run, PartTime&& part) {
  if (part.process_ != process_) {
    end_process();
    process_ = part.process_;
    time_ = std::move(part.time_);
  }
  if (run != run_) {
    by_run_[std::exchange(run_, run)].active_.settle();
  }
  for (const ProcessTime::TimedLaunch& launch : part.launches_) {
    time_.add(launch);
  }
  last_range_end_ns_ = std::max(last_range_end_ns_, part.last_range_end_ns_);
  by_run_[run].active_.take_in(std::move(part.active_));
}

void WallTimes::end_process() {
  const ProcessTime time = std::exchange(time_, {});
  const int64_t last_range_end_ns = std::exchange(last_range_end_ns_, INT64_MIN);
  const std::optional<read::Interval>& launching = time.launching();
  if (!launching) {
    return;
  }
  RunWallTime& run = by_run_[run_];
  const int64_t started_ns = process_->trace_time(process_->header().start_monotonic_ns);
  run.first_started_ns_ = std::min(run.first_started_ns_, started_ns);
  run.end_ns_ = std::max({run.end_ns_.value_or(INT64_MIN), launching->end_ns, last_range_end_ns});
  run.active_.add(*launching);
  run.launching_ns_ +=
      static_cast<double>(format::wrapping_sub(launching->end_ns, launching->start_ns));
  run.warm_up_ns_ += time.warm_up_ns();
}

RunWallTime& WallTimes::of_run(size_t run) {
  end_process();
  return by_run_[run];
}

}  // namespace kerntap::tool
