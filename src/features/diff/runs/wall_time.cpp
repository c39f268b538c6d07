#include "features/diff/runs/wall_time.hpp"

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

void WallTimer::begin_part(const read::Part& part, size_t run) {
  run_ = run;
  process_ = part.process;
  begins_process_ = part.is_first;
}

void WallTimer::add(const read::Launch& launch) {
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

void WallTimer::add(const read::RangeSpan& span) {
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

void WallTimer::merge(WallTimer&& part) {
  if (part.process_ != process_) {
    end_process();
    process_ = part.process_;
    time_ = std::move(part.time_);
  }
  if (part.run_ != run_) {
    runs_[std::exchange(run_, part.run_)].active.settle();
  }
  for (const ProcessTime::TimedLaunch& launch : part.launches_) {
    time_.add(launch);
  }
  last_range_end_ns_ = std::max(last_range_end_ns_, part.last_range_end_ns_);
  runs_[run_].active.take_in(std::move(part.active_));
}

void WallTimer::end_process() {
  if (const std::optional<read::Interval>& launching = time_.launching()) {
    Run& run = runs_[run_];
    const int64_t started_ns = process_->trace_time(process_->header().start_monotonic_ns);
    run.first_started_ns = std::min(run.first_started_ns, started_ns);
    run.end_ns = std::max({run.end_ns.value_or(INT64_MIN), launching->end_ns, last_range_end_ns_});
    run.active.add(*launching);
    run.launching_ns +=
        static_cast<double>(format::wrapping_sub(launching->end_ns, launching->start_ns));
    run.warm_up_ns += time_.warm_up_ns();
  }
  time_ = {};
  last_range_end_ns_ = INT64_MIN;
}

void WallTimer::finish(TraceRuns& all) {
  end_process();
  const read::Trace& trace = *all.trace;
  const auto excerpt = trace.manifest().value_or(read::Manifest()).excerpt;
  for (size_t index = 0; index < all.runs; ++index) {
    Run& run = runs_[index];
    const std::optional<BusyTime::Totals> active = run.active.totals();
    if (clock_ != WallClock::kProgram) {
      add_to_run(all.whole.wall, index, active ? std::optional(active->busy_ns) : std::nullopt);
      continue;
    }
    const int64_t start_ns = excerpt ? excerpt->issue_times.start_ns : trace.run_start_ns(index);
    int64_t wall_ns = 0;
    if (run.end_ns) {
      const int64_t from_ns = trace.was_made_by_run() || excerpt ? start_ns : run.first_started_ns;
      wall_ns = std::max<int64_t>(0, format::wrapping_sub(*run.end_ns, from_ns));
      add_to_run(all.whole.wall, index, wall_ns);
    }
    if (active && run.launching_ns > 0) {
      const double warm_share = std::clamp(1 - (run.warm_up_ns / run.launching_ns), 0.0, 1.0);
      const double warm_ns = static_cast<double>(active->busy_ns) * warm_share;
      add_to_run(all.warm_wall, index, static_cast<int64_t>(std::clamp(warm_ns, 0.0, 9e18)));
    }
    if (const auto exit_ns = trace.run_end_ns(index);
        exit_ns && all.scope.is_everything() && !all.scope.is_window()) {
      const int64_t all_ns = format::wrapping_sub(*exit_ns, start_ns);
      add_to_run(all.tail, index, std::max(all_ns, wall_ns) - wall_ns);
    }
  }
}

}  // namespace kerntap::tool
