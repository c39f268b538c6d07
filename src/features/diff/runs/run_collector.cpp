#include "features/diff/runs/run_collector.hpp"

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

const void* RunCollector::CallKey::token(const read::Launch& launch) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a token is only compared.
  return reinterpret_cast<const void*>(setup_fingerprint(launch));
}

RunCollector::RunCollector(const read::Trace& trace, const DiffScope& scope)
    : all_{&trace, scope, trace.runs() - (trace.runs() > 1 && read::is_cut_short(trace) ? 1 : 0)},
      has_origins_(has_origins(trace)) {}

RunCollector RunCollector::fork(const read::Part& part) const {
  RunCollector fork(TraceRuns{all_.trace, all_.scope, all_.runs}, has_origins_);
  fork.times_runs_ = times_runs_;
  fork.run_ = all_.trace->run_of(*part.process);
  fork.is_taken_ = fork.run_ < all_.runs && fork.run_ == only_run_.value_or(fork.run_);
  fork.in_ranges_ = RangeTally(all_.scope.most_rows, part.process);
  fork.wall_.begin_part(part, fork.run_);
  return fork;
}

void RunCollector::add(const read::Launch& launch) {
  if (!is_taken_) {
    return;
  }
  if (times_runs_) {
    wall_.add(launch);
  }
  ++all_.launches;
  all_.flops += launch.flops().value_or(0);
  untimed_ += !launch.duration_ns && launch.status != read::Status::kFailed ? 1 : 0;
  const bool is_kernel = launch.kernel().kind == KERNTAP_KIND_KERNEL;
  if (has_origins_) {
    ScopeRuns& op = ops_[launch];
    add_to_run(is_kernel ? op.kernels : op.transfers, run_, launch.self_ns());
    origins_.add(0, launch, launch.self_ns().value_or(0));
  }
  if (is_kernel) {
    in_ranges_.add(launch);
    add_kernel(launch);
    all_.outer_calls += stands_for_call(launch) && !launch.parent ? 1 : 0;
  } else {
    in_ranges_.add_transfer(launch);
    add_to_run(all_.whole.transfers, run_, launch.self_ns());
  }
}

void RunCollector::add(const read::RangeSpan& span) {
  if (!is_taken_) {
    return;
  }
  // A range's wall time says nothing about launches that a filter picks from among its others.
  if (wall_.clock() == WallClock::kLaunches) {
    in_ranges_.observe(span);
  } else {
    in_ranges_.add(span);
    wall_.add(span);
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
    if (shape.launches == 0) {
      const ByShape key = ByShape::of(launch);
      shape.shape_hash = key.shape.hash();
      shape.key_hash = has_origins_ ? key.hash() : 0;
    }
    add_setup(shape, launch);
  }
  add_call(shape, launch, shape.shape_hash);
  shape_origins_.add(shape.key_hash, launch, launch.self_ns().value_or(0));

  CallRuns& kernel = kernels_[launch];
  if (kernel.launches == 0) {
    add_setup(kernel, launch);
  }
  add_call(kernel, launch, shape.shape_hash);
}

void RunCollector::add_call(CallRuns& row, const read::Launch& launch, uint64_t shape_hash) const {
  ++row.launches;
  add_to_run(row.total, run_, launch.self_ns());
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
  origins_.end_part();
  shape_origins_.end_part();
  GroupedRanges<RangeSummary>& ranges = in_ranges_.unfinished();
  all_.path_times.counters() = ranges.counters();
  for (const auto& row : ranges.rows().rows()) {
    ScopeRuns& scope = all_.path_times[row.key.path];
    add_to_run(scope.kernels, run_, row.sums.self_ns);
    add_to_run(scope.transfers, run_, row.sums.transfers_ns);
    add_to_run(scope.wall, run_, row.sums.wall_ns);
  }
  all_.overflow.ranges = in_ranges_.others().has_value();
  in_ranges_ = RangeTally();
}

void RunCollector::merge(RunCollector&& later) {
  if (!later.is_taken_) {
    return;
  }
  wall_.merge(std::move(later.wall_));
  kernels_.merge(std::move(later.kernels_));
  origins_.merge(std::move(later.origins_));
  shape_origins_.merge(std::move(later.shape_origins_));
  ops_.merge(std::move(later.ops_));
  shapes_.merge(std::move(later.shapes_));
  all_.path_times.merge(std::move(later.all_.path_times));
  all_.overflow.ranges |= later.all_.overflow.ranges;
  all_.whole.add(later.all_.whole);
  all_.launches += later.all_.launches;
  all_.outer_calls += later.all_.outer_calls;
  all_.flops += later.all_.flops;
  untimed_ += later.untimed_;
}

TraceRuns RunCollector::finish() && {
  const read::Trace& trace = *all_.trace;
  all_.overflow = {.kernels = kernels_.others().has_value(),
                   .shapes = shapes_.others().has_value(),
                   .ranges = all_.overflow.ranges || all_.path_times.rows().others(),
                   .ops = ops_.others().has_value()};
  const Origins origins = origins_.finish()[0];
  finish_kernels(origins);
  finish_operators(origins);
  if (times_runs_) {
    wall_.finish(all_);
  }
  all_.path_times.regroup();
  if (all_.scope.is_everything() && !all_.scope.is_window()) {
    all_.counted_calls = all_.in_a_run(static_cast<double>(count_calls(trace, all_.runs).calls));
  }
  const Loss loss = measure_loss(trace);
  const auto gave_way = [](const Gap& gap) { return gap.note.code == KERNTAP_NOTE_GAVE_WAY; };
  all_.has_losses =
      loss.launches + loss.overwritten + loss.driver_dropped + untimed_ > all_.launches / 100 ||
      !loss.missing_tasks.empty() || std::ranges::any_of(loss.gaps, gave_way);
  all_.is_partial = all_.has_losses || (trace.runs() == 1 && read::is_cut_short(trace));
  return std::move(all_);
}

void RunCollector::finish_operators(const Origins& origins) {
  const OriginIndex by_op = index_by(Facet::kOperator, origins);
  for (auto& row : ops_.rows()) {
    const std::string* name = row.key.origin.op;
    all_.ops[name != nullptr ? *name : ""] = {std::move(row.sums), by_op[row.key.id]};
  }
}

void RunCollector::finish_kernels(const Origins& origins) {
  const OriginIndex by_kernel = index_by(Facet::kKernel, origins);
  const OriginIndex by_shape = shape_origins_.finish();
  all_.other_kernels = std::move(kernels_.others()).value_or(CallRuns());
  for (auto& row : kernels_.rows()) {
    all_.kernels.push_back(
        {.call = static_cast<const ByKernel&>(row.key), .all = std::move(row.sums)});
  }
  for (auto& row : shapes_.rows()) {
    row.sums.origins = by_shape[row.hash];
    if (const auto* kernel = kernels_.find({row.key.call})) {
      all_.kernels[static_cast<size_t>(kernel - kernels_.rows().data())].shapes.emplace_back(
          std::move(row.key.shape), std::move(row.sums));
    }
  }
  for (KernelRuns& kernel : all_.kernels) {
    std::ranges::sort(kernel.shapes, {}, &std::pair<Shape, CallRuns>::first);
    uint64_t launches = 0;
    for (const auto& [shape, calls] : kernel.shapes) {
      launches += calls.launches;
    }
    kernel.has_all_shapes = launches == kernel.all.launches;
    if (has_origins_ && !kernel.has_all_shapes) {
      kernel.all.origins = by_kernel[Origin{.kernel = kernel.call.kernel}.id(Facet::kKernel)];
    }
    // A work's launches are those of other kernels, so only its shapes know their origins.
    if (kernel.all.origins.empty()) {
      for (const auto& [shape, calls] : kernel.shapes) {
        append(kernel.all.origins, calls.origins);
      }
    }
  }
}

TraceRuns runs_of(read::Trace& trace, const DiffScope& scope) {
  constexpr const char* kActivity = "reading the trace";
  RunCollector collector(trace, scope);
  if (trace.runs() == 1 || (!scope.last && !scope.is_window())) {
    scan(Selection(trace, scope.criteria, scope.last), kActivity, collector);
  } else {
    for (size_t run = 0; run < collector.runs(); ++run) {
      collector.take_only_run(run);
      scan(Selection(trace, criteria_of_run(trace, scope.criteria, run), scope.last), kActivity,
           collector);
    }
  }
  return std::move(collector).finish();
}

}  // namespace kerntap::tool
