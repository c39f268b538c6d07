#include "features/diff/run_collector.hpp"

#include <algorithm>

#include "query/counted_calls.hpp"
#include "query/loss.hpp"
#include "query/scan.hpp"
#include "read/ending.hpp"

namespace kerntap::tool {
namespace {

/// Among the routines with three sizes, only a matrix product takes this many flops.
bool is_matrix_product(const read::Launch& launch) {
  const read::Amounts& stated = launch.stated();
  double terms = static_cast<double>(launch.fact(KERNTAP_FACT_BATCH).value_or(1));
  for (const std::optional<uint64_t> size : {stated.m(), stated.n(), stated.k()}) {
    terms *= static_cast<double>(size.value_or(0));
  }
  return terms > 0 && (stated.flops() == 2 * terms || stated.flops() == 8 * terms);
}

void add_setup(CallRuns& row, const read::Launch& launch) {
  const Setup setup = Setup::of(launch);
  row.is_on_host = row.is_on_host || setup.is_on_host();
  row.is_product = row.is_product || is_matrix_product(launch);
  row.circumstances.add(setup);
}

void add_to(RunTimes& times, size_t run, std::optional<int64_t> time_ns) {
  if (time_ns) {
    times[run] += {static_cast<double>(*time_ns), static_cast<double>(*time_ns)};
  }
}

/// The scope's criteria for one run of several: its processes, and times from its own start.
Criteria criteria_of_run(const read::Trace& trace, Criteria criteria, size_t run) {
  for (std::optional<int64_t>* time_ns : {&criteria.from_ns, &criteria.to_ns}) {
    if (*time_ns) {
      *time_ns = saturating_add(**time_ns, trace.run_start_ns(run));
    }
  }
  const Filter filter(criteria);
  criteria.pids = {0};  // No process has it, and an empty list would admit them all.
  for (const auto& process : trace.processes()) {
    if (trace.run_of(*process) == run && filter.admits(*process)) {
      criteria.pids.push_back(process->pid());
    }
  }
  return criteria;
}

}  // namespace

WallClock DiffScope::wall_clock() const {
  Criteria whole_processes{.pids = criteria.pids, .ranks = criteria.ranks, .hosts = criteria.hosts};
  if (!last && criteria == whole_processes) {
    return WallClock::kProgram;
  }
  whole_processes.ranges = criteria.ranges;
  return !last && criteria == whole_processes ? WallClock::kRanges : WallClock::kLaunches;
}

const void* RunCollector::CallKey::token(const read::Launch& launch) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a token is only compared.
  return reinterpret_cast<const void*>(setup_fingerprint(launch));
}

RunCollector::RunCollector(const read::Trace& trace, const DiffScope& scope)
    : RunCollector(trace, scope,
                   trace.runs() - (trace.runs() > 1 && read::is_cut_short(trace) ? 1 : 0)) {}

RunCollector::RunCollector(const read::Trace& trace, const DiffScope& scope, size_t runs)
    : trace_(trace),
      scope_(scope),
      runs_(runs),
      kernels_in_ranges_(scope.most_rows),
      transfers_in_ranges_(scope.most_rows),
      kernels_(scope.most_rows),
      shapes_(scope.most_rows),
      ranges_(scope.most_rows) {}

RunCollector RunCollector::fork(const read::Part& part) const {
  RunCollector fork(trace_, scope_, runs_);
  fork.run_ = trace_.run_of(*part.process);
  if (fork.run_ < runs_ && fork.run_ == only_run_.value_or(fork.run_)) {
    fork.part_time_.emplace(part, scope_.wall_clock());
  }
  return fork;
}

void RunCollector::add(const read::Launch& launch) {
  if (!part_time_) {
    return;
  }
  part_time_->add(launch);
  ++launches_;
  untimed_ += !launch.duration_ns && launch.status != read::Status::kFailed ? 1 : 0;
  if (launch.kernel().kind == KERNTAP_KIND_KERNEL) {
    kernels_in_ranges_.add(launch);
    add_kernel(launch);
  } else {
    transfers_in_ranges_.add(launch);
    add_to(transfers_, run_, launch.self_ns());
  }
}

void RunCollector::add(const read::RangeSpan& span) {
  // A range's wall time says nothing about launches that a filter picks from among its others.
  if (part_time_ && part_time_->clock() != WallClock::kLaunches) {
    kernels_in_ranges_.add(span);
    part_time_->add(span);
  }
}

void RunCollector::add_kernel(const read::Launch& launch) {
  constexpr size_t kMostKnownSetups = 32;
  ShapeRuns& shape = shapes_[launch];
  if (const uint64_t setup = setup_fingerprint(launch);
      std::ranges::find(shape.known_setups, setup) == shape.known_setups.end()) {
    if (shape.known_setups.size() == kMostKnownSetups) {
      shape.known_setups.clear();
    }
    shape.known_setups.push_back(setup);
    shape.shape_hash = shape.launches == 0 ? Shape::of(launch).hash() : shape.shape_hash;
    add_setup(shape, launch);
  }
  add_call(shape, launch, shape.shape_hash);

  CallRuns& kernel = kernels_[launch];
  if (kernel.launches == 0) {
    add_setup(kernel, launch);
  }
  add_call(kernel, launch, shape.shape_hash);
}

void RunCollector::add_call(CallRuns& row, const read::Launch& launch, uint64_t shape_hash) const {
  ++row.launches;
  add_to(row.total, run_, launch.self_ns());
  if (!stands_for_call(launch)) {
    return;
  }
  ++row.calls;
  row.shape_digest += shape_hash;
  if (const auto duration_ns = launch.stated_ns();
      duration_ns && launch.status == read::Status::kDone && !launch.abandoned) {
    row.durations[run_].add(*duration_ns);
  }
}

void RunCollector::end_part() {
  const auto take = [this](RangeTally tally, RunTimes ScopeRuns::* launch_time) {
    for (const RangeSummary& range : tally.finish()) {
      if (range.path) {
        ScopeRuns& scope = ranges_[PathKey{range.path->text()}];
        add_to(scope.*launch_time, run_, range.self_ns);
        add_to(scope.wall, run_, range.wall_ns);
      }
    }
    has_too_many_ranges_ = has_too_many_ranges_ || tally.others();
  };
  take(std::move(kernels_in_ranges_), &ScopeRuns::kernels);
  take(std::move(transfers_in_ranges_), &ScopeRuns::transfers);
}

void RunCollector::merge(RunCollector&& later) {
  if (later.part_time_) {
    wall_.add(later.run_, std::move(*later.part_time_));
  }
  kernels_.merge(std::move(later.kernels_));
  shapes_.merge(std::move(later.shapes_));
  ranges_.merge(std::move(later.ranges_));
  has_too_many_ranges_ = has_too_many_ranges_ || later.has_too_many_ranges_;
  add_times(transfers_, later.transfers_);
  launches_ += later.launches_;
  untimed_ += later.untimed_;
}

TraceRuns RunCollector::finish() && {
  TraceRuns all{.runs = runs_,
                .overflow = {.kernels = kernels_.others().has_value(),
                             .shapes = shapes_.others().has_value(),
                             .ranges = has_too_many_ranges_ || ranges_.others()},
                .whole = {.transfers = std::move(transfers_)},
                .wall_clock = scope_.wall_clock(),
                .launches = launches_,
                .is_window = scope_.is_window()};
  finish_kernels(all);
  finish_wall_times(all);
  for (auto& row : ranges_.rows()) {
    all.ranges.emplace(std::move(row.key.path), std::move(row.sums));
  }
  if (scope_.is_everything()) {
    all.counted_calls =
        static_cast<double>(count_calls(trace_, runs_).calls) / static_cast<double>(runs_);
  }
  const Loss loss = measure_loss(trace_);
  const auto gave_way = [](const Gap& gap) { return gap.note.code == KERNTAP_NOTE_GAVE_WAY; };
  all.is_partial =
      (trace_.runs() == 1 && read::is_cut_short(trace_)) ||
      loss.launches + loss.overwritten + loss.driver_dropped + untimed_ > launches_ / 100 ||
      !loss.missing_tasks.empty() || std::ranges::any_of(loss.gaps, gave_way);
  return all;
}

void RunCollector::finish_kernels(TraceRuns& all) {
  all.other_kernels = std::move(kernels_.others()).value_or(CallRuns());
  for (auto& row : kernels_.rows()) {
    all.kernels.push_back(
        {.call = static_cast<const ByKernel&>(row.key), .all = std::move(row.sums)});
  }
  for (auto& row : shapes_.rows()) {
    if (const auto* kernel = kernels_.find({row.key.call})) {
      all.kernels[static_cast<size_t>(kernel - kernels_.rows().data())].shapes.emplace_back(
          std::move(row.key.shape), std::move(row.sums));
    }
  }
  for (KernelRuns& kernel : all.kernels) {
    std::ranges::sort(kernel.shapes, {}, &std::pair<Shape, CallRuns>::first);
    uint64_t launches = 0;
    for (const auto& [shape, calls] : kernel.shapes) {
      launches += calls.launches;
    }
    kernel.has_all_shapes = launches == kernel.all.launches;
  }
}

void RunCollector::finish_wall_times(TraceRuns& all) {
  for (size_t run = 0; run < runs_; ++run) {
    RunWallTime& wall = wall_.of_run(run);
    if (all.wall_clock != WallClock::kProgram) {
      add_to(all.whole.wall, run, wall.active_ns());
      continue;
    }
    const int64_t start_ns = trace_.run_start_ns(run);
    const auto wall_ns =
        wall.since(trace_.was_made_by_run() ? std::optional(start_ns) : std::nullopt);
    add_to(all.whole.wall, run, wall_ns);
    add_to(all.warm_wall, run, wall.warm_ns());
    if (const auto end_ns = trace_.run_end_ns(run); end_ns && scope_.is_everything()) {
      const int64_t all_ns = format::wrapping_sub(*end_ns, start_ns);
      add_to(all.tail, run, std::max(all_ns, wall_ns.value_or(0)) - wall_ns.value_or(0));
    }
  }
}

TraceRuns runs_of(read::Trace& trace, const DiffScope& scope) {
  constexpr const char* kActivity = "reading the trace";
  RunCollector collector(trace, scope);
  if (trace.runs() == 1 || (!scope.last && !scope.is_window())) {
    scan(Selection(trace, scope.criteria, scope.last), kActivity, collector);
    return std::move(collector).finish();
  }
  for (size_t run = 0; run < collector.runs(); ++run) {
    collector.take_only_run(run);
    scan(Selection(trace, criteria_of_run(trace, scope.criteria, run), scope.last), kActivity,
         collector);
  }
  return std::move(collector).finish();
}

}  // namespace kerntap::tool
