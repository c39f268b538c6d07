#include "features/report/summarizer.hpp"

#include <algorithm>
#include <unordered_map>

#include "features/common/origin_columns.hpp"
#include "features/findings/findings.hpp"
#include "features/report/steady_state.hpp"
#include "features/report/whole_run.hpp"
#include "query/scan.hpp"

namespace kerntap::tool {
namespace {

Narrowing narrowing_of(const Selection& selection) {
  const Criteria& criteria = selection.criteria();
  if (!criteria.names.empty() || !criteria.backends.empty() || !criteria.kinds.empty() ||
      !criteria.statuses.empty() || criteria.asks_for_origin()) {
    return Narrowing::kToLaunches;
  }
  if (!criteria.ranges.empty()) {
    return Narrowing::kToRanges;
  }
  if (criteria.from_ns || criteria.to_ns || selection.begin_ns() != selection.trace_begin_ns()) {
    return Narrowing::kToTimes;
  }
  return criteria == Criteria{.excerpt = criteria.excerpt} ? Narrowing::kNone
                                                           : Narrowing::kToProcesses;
}

bool lies_within(const read::RangeSpan& span, const Selection& selection) {
  const int64_t end_ns =
      span.duration_ns ? saturating_add(span.begin_ns, *span.duration_ns) : INT64_MAX;
  return span.begin_ns >= selection.begin_ns() &&
         end_ns <= selection.criteria().to_ns.value_or(INT64_MAX);
}

/// Makes a table's rows, the most time first. Equal times are in order of their keys.
template <typename Key, typename Sums>
auto ranked_rows(GroupBy<Key, Sums>& grouped, const auto& make_row) {
  using Grouped = GroupBy<Key, Sums>::Row;
  std::vector<Grouped*> order;
  for (Grouped& row : grouped.rows()) {
    order.push_back(&row);
  }
  std::ranges::sort(order, [](const Grouped* a, const Grouped* b) {
    return std::tie(b->sums.self_ns, a->key) < std::tie(a->sums.self_ns, b->key);
  });
  std::vector<decltype(make_row(order[0]->key, order[0]->sums))> rows;
  rows.reserve(order.size());
  for (Grouped* row : order) {
    rows.push_back(make_row(row->key, row->sums));
  }
  return rows;
}

/// Processes cannot be compared by the times of only some of their launches. Light mode has the
/// numbers of all, though.
void leave_out_partial_times(Summary& summary) {
  const bool has_whole_runs =
      summary.narrowing <= Narrowing::kToProcesses && !summary.trace->is_excerpt();
  bool is_partial = summary.calls.untimed > 0;
  for (ProcessSummary& row : summary.processes) {
    if (has_whole_runs && row.process->is_light()) {
      const uint64_t overwritten = row.process->overwritten_launches();
      row.calls.all += overwritten;
      is_partial = is_partial || overwritten > 0;
    }
  }
  if (!is_partial) {
    return;
  }
  for (ProcessSummary& row : summary.processes) {
    row.kernel_ns.reset();
    row.collective_ns = 0;
    row.kernels.clear();
  }
}

}  // namespace

Summarizer::Summarizer(const Selection& selection, View view, bool with_origins)
    : selection_(&selection),
      view_(view),
      narrowing_(narrowing_of(selection)),
      has_origins_(with_origins) {}

Summarizer::Summarizer(const Selection& selection, View view)
    : Summarizer(selection, view, has_origins(selection.trace())) {
  constexpr size_t kGapsOnPage = 2000;
  if (narrowing_ < Narrowing::kToRanges) {
    idle_.emplace(selection, IdleWishes{.most_gaps = view == View::kPage ? kGapsOnPage : 0});
    if (!selection.criteria().steady) {
      steps_.emplace(selection.trace());
    }
  }
}

Summarizer Summarizer::fork(const read::Part& part) const {
  Summarizer fork(*selection_, view_, has_origins_);
  fork.part_ = part;
  fork.collectives_ = collectives_.fork(part);
  fork.own_process_.process = part.process;
  fork.ranges_ = RangeTally(kMostGroupedRows, part.process);
  fork.shapes_ = ShapeTally::fork(part);
  if (idle_) {
    fork.idle_.emplace(idle_->fork(part));
  }
  if (steps_) {
    fork.steps_.emplace(steps_->fork(part));
  }
  return fork;
}

void Summarizer::add(const read::Launch& launch) {
  own_process_.add(launch);
  untimed_ += launch.status == read::Status::kDone && !launch.duration_ns ? 1 : 0;
  if (launch.kernel().kind == KERNTAP_KIND_KERNEL) {
    add_kernel(launch);
  } else {
    transfers_.add(launch);
  }
  origins_.add(launch);
  collectives_.add(launch);
  activity_.add(launch);
  if (idle_) {
    idle_->add(launch);
  }
  if (steps_) {
    steps_->add(launch);
  }
}

void Summarizer::add(const read::HostCall& call) {
  if (steps_) {
    steps_->add(call);
  }
  collectives_.add(call);
  if (idle_) {
    idle_->add(call);
  }
}

void Summarizer::add_kernel(const read::Launch& launch) {
  kernels_[launch].add(launch);
  // A filter on launches may have left out the mark around this one that counts its flops.
  const read::OwnedAmounts& claim = launch.is_member ? launch.work->claim : launch.own_claim;
  const bool has_flops =
      narrowing_ == Narrowing::kToLaunches ? claim.flops().has_value() : launch.is_in_flops;
  if (!has_flops && launch.status != read::Status::kFailed) {
    add_time(without_flops_ns_, launch.self_ns().value_or(0));
  }
  if (view_ == View::kShape) {
    shapes_.add(launch);
    if (has_origins_) {
      shape_origins_.add(ByShape::of(launch).hash(), launch, launch.self_ns().value_or(0));
    }
  }
  if (has(View::kRange)) {
    ranges_.add(launch);
  }
  if (has(View::kGroup)) {
    groups_[launch].add(launch);
  }
}

void Summarizer::add(const read::RangeSpan& span) {
  if (steps_) {
    steps_->add(span);
  }
  // What a range states is for all of its launches, and cannot be divided among them.
  if (!span.claim.stated.empty() &&
      (narrowing_ == Narrowing::kToLaunches || !lies_within(span, *selection_))) {
    has_cut_flops_ |= narrowing_ != Narrowing::kToLaunches && span.claim.flops();
    if (has(View::kRange)) {
      read::RangeSpan without_claim = span;
      without_claim.claim = {};
      ranges_.add(without_claim);
    }
    return;
  }
  of_ranges_.add_owned(span.claim, span.duration_ns);
  if (has(View::kRange)) {
    ranges_.add(span);
  }
  if (has(View::kGroup) && (span.claim.flops() || span.claim.bytes())) {
    groups_[ByGroup::of(span.group)].costs.add_owned(span.claim, span.duration_ns);
  }
}

void Summarizer::end_part() {
  origins_.end_part();
  shape_origins_.end_part();
  activity_.end_part();
  if (idle_) {
    idle_->end_part();
  }
  if (steps_) {
    steps_->end_part();
  }
  if (part_.is_first && narrowing_ <= Narrowing::kToProcesses) {
    activity_.add_peak_memory(*part_.process);
  }
}

void Summarizer::merge(Summarizer&& part) {
  if (processes_.empty() || processes_.back().process != part.part_.process) {
    processes_.push_back({.process = part.part_.process});
  }
  processes_.back().add(part.own_process_);
  if (has(View::kProcess)) {
    for (const auto& row : part.kernels_.rows()) {
      process_kernels_[{{part.part_.process}, row.key}].add(
          {row.key.kernel, row.sums.calls.all, row.sums.self_ns});
    }
  }
  untimed_ += part.untimed_;
  of_ranges_.add(part.of_ranges_);
  has_cut_flops_ |= part.has_cut_flops_;
  add_time(without_flops_ns_, part.without_flops_ns_);
  kernels_.merge(std::move(part.kernels_));
  shapes_.merge(std::move(part.shapes_));
  shape_origins_.merge(std::move(part.shape_origins_));
  origins_.merge(std::move(part.origins_));
  ranges_.merge(std::move(part.ranges_));
  groups_.merge(std::move(part.groups_));
  transfers_.merge(part.transfers_);
  collectives_.merge(std::move(part.collectives_));
  activity_.merge(std::move(part.activity_));
  if (idle_ && part.idle_) {
    idle_->merge(std::move(*part.idle_));
  }
  if (steps_ && part.steps_) {
    steps_->merge(std::move(*part.steps_));
  }
}

void Summarizer::finish_tables(Summary& summary) {
  summary.kernels = ranked_rows(kernels_, [](const ByKernel& key, CallTally& tally) {
    return KernelSummary{tally.finish(), key.kernel};
  });
  const OriginIndex shape_origins = shape_origins_.finish();
  summary.shapes = ranked_rows(shapes_.shapes, [&](ByShape& key, CallTally& tally) {
    const MainOrigin main = main_origin(shape_origins[key.hash()], tally.self_ns);
    return ShapeSummary{tally.finish(), key.call.kernel, key.call.backend, std::move(key.shape),
                        main};
  });
  summary.groups = ranked_rows(groups_, [](const ByGroup& key, const LaunchSums& sums) {
    return GroupSummary{sums, key.name};
  });
  summary.ranges = ranges_.finish();

  if (const auto& others = kernels_.others()) {
    summary.left_out.push_back({"kernels", others->calls.all, others->self_ns});
  }
  if (const auto& others = shapes_.shapes.others()) {
    summary.left_out.push_back({"shapes", others->calls.all, others->self_ns});
  }
  if (const auto& others = ranges_.others()) {
    uint64_t unlisted = ranges_.passages();
    for (const RangeSummary& row : summary.ranges) {
      unlisted -= row.calls;
    }
    summary.left_out.push_back({"ranges", others->launches, others->self_ns, {}, unlisted});
  }
  if (narrowing_ == Narrowing::kToLaunches) {
    std::erase_if(summary.ranges, [](const RangeSummary& row) { return row.launches == 0; });
  }
  if (const auto& others = groups_.others()) {
    summary.left_out.push_back({"groups", others->launches, others->self_ns});
  }
  if (const auto& others = process_kernels_.others()) {
    summary.left_out.push_back({"imbalance", others->calls, others->self_ns});
  }

  CallSums all;
  all.costs = of_ranges_;
  for (const KernelSummary& kernel : summary.kernels) {
    all.add(kernel);
  }
  all.add(kernels_.others().value_or(CallTally()));
  summary.kernel_ns = all.self_ns;
  finish_origins(summary);
  set_shares(summary.kernels, all.self_ns);
  set_shares(summary.shapes, all.self_ns);
  set_shares(summary.ranges, all.self_ns);
  set_shares(summary.groups, all.self_ns);
  set_shares(summary.left_out, all.self_ns);

  summary.flops = all.costs.flops;
  summary.lacks_flops = without_flops_ns_.has_value() || has_cut_flops_;
  if (summary.flops && all.self_ns > 0 && !has_cut_flops_) {
    summary.flops_coverage = 1 - (static_cast<double>(without_flops_ns_.value_or(0)) /
                                  static_cast<double>(all.self_ns.value_or(1)));
  }
}

void Summarizer::finish_origins(Summary& summary) {
  summary.origins = origins_.finish(*summary.trace, summary.kernel_ns);
  for (const Facet facet : {Facet::kLine, Facet::kInnerLine, Facet::kOperator}) {
    if (const auto& others = summary.origins[facet].others) {
      summary.left_out.push_back({origin_table_key(facet), others->launches, others->self_ns});
    }
  }
  if (has_origins_) {
    const OriginIndex by_kernel = index_by(Facet::kKernel, summary.origins.kernels);
    for (KernelSummary& row : summary.kernels) {
      row.main =
          main_origin(by_kernel[Origin{.kernel = row.kernel}.id(Facet::kKernel)], row.self_ns);
    }
  }
}

void Summarizer::finish_processes(Summary& summary) {
  const read::Trace& trace = *summary.trace;
  summary.processes = std::move(processes_);
  std::unordered_map<const read::Process*, ProcessSummary*> rows;
  for (ProcessSummary& row : summary.processes) {
    rows[row.process] = &row;
    summary.calls.add(row.calls);
  }
  for (size_t place = 0; const read::Ending& ending : read::process_endings(trace)) {
    if (const auto row = rows.find(trace.processes()[place++].get()); row != rows.end()) {
      row->second->ending = ending;
    }
  }
  for (const auto& row : process_kernels_.rows()) {
    if (kernels_.find(row.key.second) != nullptr) {
      rows.at(row.key.first.process)->kernels.push_back(row.sums);
    }
  }
  for (ProcessSummary& row : summary.processes) {
    std::ranges::sort(row.kernels, [](const KernelTime& a, const KernelTime& b) {
      return std::pair(b.self_ns, ByKernel::of(*a.kernel)) <
             std::pair(a.self_ns, ByKernel::of(*b.kernel));
    });
  }
  leave_out_partial_times(summary);
  summary.imbalance = find_imbalance(summary.processes, trace);
  summary.clocks = compare_clocks(trace, summary.processes);
}

void Summarizer::finish_idle(Summary& summary) {
  if (std::ranges::any_of(summary.processes, &ProcessSummary::has_false_gaps)) {
    for (DeviceSummary& device : summary.devices) {
      device.time.reset();
    }
    return;
  }
  if (!idle_) {
    return;
  }
  summary.idle = idle_->finish();
  double idle_ns = 0;
  for (const DeviceSummary& device : summary.devices) {
    idle_ns += static_cast<double>(device.time.value_or(BusyTime::Totals()).idle_ns);
  }
  fit_to(summary.idle.rows, idle_ns);
  if (!selection_->criteria().steady) {
    return;
  }
  // The time between two stretches of steady steps was not selected, so it is no idle time.
  const auto between =
      std::ranges::find(summary.idle.rows, IdleCause::kBetweenProcesses, &IdleRow::cause);
  if (between != summary.idle.rows.end()) {
    for (DeviceSummary& device : summary.devices) {
      if (auto& time = device.time) {
        time->idle_ns =
            whole_ns(static_cast<double>(time->idle_ns) * (1 - (between->total_ns / idle_ns)));
      }
    }
    summary.idle.rows.erase(between);
  }
}

void Summarizer::finish_findings(Summary& summary) {
  if (summary.processes.empty()) {
    return;
  }
  Activity whole = activity_.activity(*summary.trace, summary.devices);
  whole.idle = summary.idle.rows;
  for (const auto& [process, build] : summary.builds) {
    whole.builds.emplace_back(process, build);
  }
  // The steps of a whole run say nothing of a part of its steady state.
  const Criteria& criteria = selection_->criteria();
  const bool has_all_steady_steps =
      idle_ && !criteria.from_ns && !criteria.to_ns && !selection_->has_last();
  std::shared_ptr<const Steps> steps = has_all_steady_steps ? criteria.steps : nullptr;
  if (steps_) {
    steps = std::make_shared<const Steps>(steps_->finish());
  }
  if (steps && !steps->processes.empty()) {
    add_steady_state(summary, *selection_, std::move(steps), whole);
  } else {
    summary.findings = find_findings(whole);
  }
}

Summary Summarizer::finish() {
  const read::Trace& trace = selection_->trace();
  Summary summary{.trace = &trace,
                  .view = view_,
                  .narrowing = narrowing_,
                  .is_steady = selection_->criteria().steady,
                  .untimed = untimed_};
  finish_tables(summary);
  finish_processes(summary);
  summary.builds = find_builds(trace, selection_->criteria());
  std::erase_if(summary.builds, [this](const ProcessBuild& one) {
    return one.build->start_ns < selection_->begin_ns();
  });
  summary.transfers = transfers_.finish();
  summary.collectives = collectives_.finish();

  summary.devices = activity_.finish();
  finish_idle(summary);
  finish_findings(summary);
  summary.counted =
      count_calls(trace, [this](const read::Process& one) { return selection_->admits(one); });
  if (narrowing_ > Narrowing::kToProcesses || selection_->criteria().excerpt) {
    summary.omits_counted_calls = std::exchange(summary.counted, {}).calls > 0;
  }
  summary.flops = summary.counted.added_to(summary.flops);
  summary.loss = measure_loss(trace);
  if (narrowing_ <= Narrowing::kToProcesses && !selection_->criteria().excerpt) {
    summary.whole_run = count_whole_run(*selection_, view_);
  }
  return summary;
}

Summary summarize(const Selection& selection, View view) {
  Summarizer summarizer(selection, view);
  scan(selection, "reading the trace", summarizer);
  return summarizer.finish();
}

Summary summarize(read::Trace& trace, View view) {
  return summarize(Selection(trace), view);
}

}  // namespace kerntap::tool
