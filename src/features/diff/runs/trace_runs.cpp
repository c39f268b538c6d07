#include "features/diff/runs/trace_runs.hpp"

#include <algorithm>

namespace kerntap::tool {
namespace {

// The quantile of its calls that is a kernel's usual time in a run. On the host, other programs add
// time to most calls.
constexpr double kHostQuantile = 0.1;
constexpr double kDeviceQuantile = 0.5;

/// Whatever slowed a run's kernels on the host is taken to have slowed the rest of it as much.
void discount_as(RunTimes& times, const RunTimes& kernels) {
  for (auto& [run, time] : times) {
    const auto found = kernels.find(run);
    const bool is_known = found != kernels.end() && found->second.measured_ns > 0;
    time.undisturbed_ns = time.measured_ns *
                          (is_known ? found->second.undisturbed_ns / found->second.measured_ns : 1);
  }
}

}  // namespace

void add_to_run(RunTimes& times, size_t run, std::optional<int64_t> time_ns) {
  if (time_ns) {
    times[run] += {static_cast<double>(*time_ns), static_cast<double>(*time_ns)};
  }
}

void add_times(RunTimes& times, const RunTimes& more) {
  for (const auto& [run, time] : more) {
    times[run] += time;
  }
}

double sum_of(const RunTimes& times) {
  double sum_ns = 0;
  for (const auto& [run, time] : times) {
    sum_ns += time.measured_ns;
  }
  return sum_ns;
}

void CallRuns::add(CallRuns&& other) {
  if (launches == 0) {
    *this = std::move(other);
    return;
  }
  launches += other.launches;
  calls += other.calls;
  for (const auto& [run, more] : other.durations) {
    durations[run].take_in(more);
  }
  add_times(total, other.total);
  shape_digest += other.shape_digest;
  is_on_host = is_on_host || other.is_on_host;
  is_product = is_product || other.is_product;
  circumstances.add(other.circumstances.all());
}

double CallRuns::threads() const {
  const auto geometries = circumstances.of(Aspect::kGeometry);
  return geometries.empty() ? 0
                            : std::get<Geometry>(geometries.front().value).threads().value_or(0);
}

double CallRuns::usual_ns(size_t run) {
  return static_cast<double>(
      durations.at(run).quantile(is_on_host ? kHostQuantile : kDeviceQuantile));
}

void CallRuns::discount_disturbance() {
  for (const auto& [run, timed] : durations) {
    if (is_on_host && timed.total_ns() > 0) {
      total[run].undisturbed_ns *=
          usual_ns(run) * static_cast<double>(timed.size()) / static_cast<double>(timed.total_ns());
    }
  }
}

void ScopeRuns::add(const ScopeRuns& other) {
  add_times(kernels, other.kernels);
  add_times(transfers, other.transfers);
  add_times(wall, other.wall);
}

WallClock DiffScope::wall_clock() const {
  Criteria whole_processes{.pids = criteria.pids,
                           .ranks = criteria.ranks,
                           .hosts = criteria.hosts,
                           .excerpt = criteria.excerpt};
  if (!last && criteria == whole_processes) {
    return WallClock::kProgram;
  }
  whole_processes.ranges = criteria.ranges;
  return !last && criteria == whole_processes ? WallClock::kRanges : WallClock::kLaunches;
}

void TraceRuns::name_ranges(const RangeCounters& of_other_trace) {
  path_times.counters().adopt(of_other_trace);
  path_times.regroup();
  for (const auto& row : path_times.rows().rows()) {
    ranges[row.key.path->text()].add(row.sums);
  }
  path_times.rows() = GroupBy<ByRange, ScopeRuns>();
}

uint64_t TraceRuns::units() const {
  if (!has_steps()) {
    return runs;
  }
  uint64_t steady = 0;
  for (const auto& [run, count] : steps.steady_counts) {
    steady += count;
  }
  return steady;
}

void TraceRuns::divide_by_steps() {
  if (!has_steps()) {
    return;
  }
  const auto divide = [&counts = steps.steady_counts](RunTimes& times) {
    for (auto& [run, time] : times) {
      const auto count = static_cast<double>(counts.at(run));
      time = {time.measured_ns / count, time.undisturbed_ns / count};
    }
  };
  const auto divide_scope = [&divide](ScopeRuns& times) {
    divide(times.kernels);
    divide(times.transfers);
    divide(times.wall);
  };
  if (scope.wall_clock() == WallClock::kProgram) {
    whole.wall = warm_wall = steps.steady_time;
  }
  divide_scope(whole);
  divide(warm_wall);
  divide(other_kernels.total);
  for (KernelRuns& kernel : kernels) {
    divide(kernel.all.total);
    for (auto& [shape, calls] : kernel.shapes) {
      divide(calls.total);
    }
  }
  for (auto& [path, range] : ranges) {
    divide_scope(range);
  }
  for (auto& [name, op] : ops) {
    divide_scope(op);
  }
}

void TraceRuns::add_up_kernels() {
  double host_ns = 0;
  const auto count = [&](const CallRuns& calls) {
    add_times(whole.kernels, calls.total);
    host_ns += calls.is_on_host ? sum_of(calls.total) : 0;
  };
  for (KernelRuns& kernel : kernels) {
    if (!kernel.has_all_shapes) {
      count(kernel.all);
      continue;
    }
    for (auto& [shape, calls] : kernel.shapes) {
      calls.discount_disturbance();
      count(calls);
    }
  }
  count(other_kernels);
  is_on_host = host_ns > sum_of(whole.kernels) / 4;

  for (RunTimes* times : {&whole.transfers, &whole.wall, &warm_wall, &tail}) {
    discount_as(*times, whole.kernels);
  }
  for (auto& [path, range] : ranges) {
    for (RunTimes* times : {&range.kernels, &range.transfers, &range.wall}) {
      discount_as(*times, whole.kernels);
    }
  }
  for (auto& [name, op] : ops) {
    discount_as(op.kernels, whole.kernels);
    discount_as(op.transfers, whole.kernels);
  }
}

}  // namespace kerntap::tool
