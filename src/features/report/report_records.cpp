// The report as JSON and CSV.
#include <set>

#include "features/common/counted_calls_text.hpp"
#include "features/common/notices.hpp"
#include "features/common/process_text.hpp"
#include "features/common/short_names.hpp"
#include "features/common/tally_records.hpp"
#include "features/dumps/dump_text.hpp"
#include "features/findings/findings_text.hpp"
#include "features/log/builds.hpp"
#include "features/report/report.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"

namespace kerntap::tool {
namespace {

Record mixed_record(const LaunchSums& row) {
  return joined({{"launches", row.launches}, {"total_ns", row.self_ns}, {"share", row.share}},
                costs_record(row.costs));
}

Record shape_record(const ShapeSummary& row, Names names) {
  return joined(
      joined({{"name", long_name(*row.definition, names)}, {"backend", read::name_of(row.backend)}},
             shape_fields(row.shape)),
      with_build(timed_record(row), *row.definition));
}

Record range_record(const RangeSummary& row, Names /*names*/) {
  const read::RangePath* path = row.path.get();
  return joined({{"range", path != nullptr ? Value(path->text()) : Value()},
                 {"name", path != nullptr ? Value(path->name) : Value()},
                 {"depth", path != nullptr ? path->depth - 1 : 0},
                 {"calls", path != nullptr ? Value(row.calls) : Value()},
                 {"wall_ns", row.wall_ns}},
                mixed_record(row));
}

Record group_record(const GroupSummary& row, Names /*names*/) {
  return joined({{"group", text_or_null(row.name)}}, mixed_record(row));
}

Record balance_figures(const Balance& row) {
  const read::Process* slowest = row.slowest;
  const auto if_timed = [slowest](int64_t time_ns) {
    return slowest != nullptr ? Value(time_ns) : Value();
  };
  return {{"calls", row.calls},
          {"workers", row.workers},
          {"min_ns", if_timed(row.min_ns)},
          {"mean_ns", if_timed(row.mean_ns)},
          {"max_ns", if_timed(row.max_ns)},
          {"ratio", row.ratio()},
          {"slowest_rank", slowest != nullptr ? Value(slowest->rank()) : Value()},
          {"slowest_host", slowest != nullptr ? Value(slowest->host()) : Value()},
          {"slowest_pid", slowest != nullptr ? Value(slowest->pid()) : Value()}};
}

Record kernel_identity(const read::Kernel& kernel, Names names) {
  return {{"name", long_name(kernel, names)},
          {"symbol", kernel.symbol},
          {"backend", read::name_of(kernel.backend)}};
}

Record kernel_record(const KernelSummary& row, Names names) {
  return joined(kernel_identity(*row.kernel, names), with_build(timed_record(row), *row.kernel));
}

Record balance_record(const Balance& row, Names names) {
  return joined(kernel_identity(*row.kernel, names), with_build(balance_figures(row), *row.kernel));
}

/// Calls `visit` with a view's key in JSON, its rows, what describes a row, and a row to name the
/// columns by.
template <typename Visit>
void visit_view(const Summary& summary, View view, Visit visit) {
  const read::Kernel blank{};
  switch (view) {
    case View::kKernel:
    case View::kPage:
      return visit("kernels", summary.kernels, kernel_record, KernelSummary{{}, &blank});
    case View::kShape:
      return visit("shapes", summary.shapes, shape_record, ShapeSummary{{}, &blank});
    case View::kRange:
      return visit("ranges", summary.ranges, range_record, RangeSummary());
    case View::kGroup:
      return visit("groups", summary.groups, group_record, GroupSummary());
    case View::kProcess:
      return visit("imbalance", summary.imbalance.kernels, balance_record, Balance{&blank});
  }
}

Record transfer_record(const TransferSummary& row) {
  return {{"backend", read::name_of(row.backend)},
          {"kind", read::name_of(row.kind)},
          {"direction", row.direction},
          {"calls", row.calls.all},
          {"failed", row.calls.failed},
          {"unknown", row.calls.unknown},
          {"bytes", row.bytes},
          {"total_ns", row.total_ns},
          {"bytes_per_second", row.rate.per_second()}};
}

Record device_record(const DeviceSummary& row) {
  using Totals = BusyTime::Totals;
  return {{"host", row.host},
          {"backend", read::name_of(row.device->backend)},
          {"device", row.device->index},
          {"name", text_or_null(row.device->name)},
          {"launches", row.launches},
          {"busy_ns", part_of(row.time, &Totals::busy_ns)},
          {"idle_ns", part_of(row.time, &Totals::idle_ns)},
          {"peak_bytes", row.peak_bytes}};
}

Record process_record(const ProcessSummary& row, View view, Names names) {
  List taps;
  for (const read::Note& note : row.process->catalog().notes()) {
    if (note.code == KERNTAP_NOTE_ATTACHED) {
      taps.emplace_back(Record{{"backend", read::name_of(note.backend)}, {"through", note.detail}});
    }
  }
  Record record = {{"host", row.process->host()},
                   {"pid", row.process->pid()},
                   {"rank", row.process->rank()},
                   {"parent_pid", row.process->parent_pid()},
                   {"command", list_of(row.process->command())},
                   {"running", row.process->alive()},
                   {"taps", std::move(taps)},
                   {"launches", row.calls.all},
                   {"kernel_calls", row.kernel_calls},
                   {"kernel_ns", row.kernel_ns},
                   {"ending", ending_record(row.ending)}};
  if (view == View::kProcess) {
    record.push_back({"kernels", records_of(row.kernels, [names](const auto& part) {
                        return Record{{"name", long_name(*part.kernel, names)},
                                      {"calls", part.calls},
                                      {"self_ns", part.self_ns},
                                      {"build", build_of(*part.kernel)}};
                      })});
  }
  return record;
}

Record gap_record(const Gap& gap) {
  return {{"pid", gap.pid},
          {"rank", gap.process != nullptr ? Value(gap.process->rank()) : Value()},
          {"backend", read::name_of(gap.note.backend)},
          {"reason", read::kNoteNames.at(gap.note.code)},
          {"start_ns", gap.note.time_ns},
          {"message", gap_text(gap)}};
}

Record loss_record(const Loss& loss) {
  return {{"launches", loss.launches},
          {"outcomes", loss.outcomes},
          {"ranges", loss.ranges},
          {"catalog_records", loss.catalog_records},
          {"driver_dropped", loss.driver_dropped},
          {"memory_records", loss.memory_records},
          {"events", loss.events},
          {"dumps", loss.dumps + loss.dumps_past_buffer},
          {"launches_with_unread_dumps", loss.launches_with_unread_dumps},
          {"cut_bytes", loss.cut_bytes},
          {"damaged_bytes", loss.damaged_bytes},
          {"unreadable_files", loss.unreadable_files},
          {"missing_ranks", list_of(loss.missing_tasks)},
          {"causes", records_of(loss.causes, cause_text)}};
}

Record mistakes_record(const Mistakes& mistakes) {
  return {{"unmatched_ends", mistakes.unmatched_ends},
          {"null_names", mistakes.null_names},
          {"bad_numbers", mistakes.bad_numbers},
          {"too_deep", mistakes.too_deep},
          {"dumps", records_of(mistakes.in_dumps, mistake_text)}};
}

List builds_of(const read::Trace& trace) {
  List builds;
  for (const auto& process : trace.processes()) {
    for (const read::Build& build : process->catalog().builds()) {
      builds.emplace_back(build_record(*process, build));
    }
  }
  return builds;
}

}  // namespace

std::string report_json(const Summary& summary, Names names) {
  Record report = {{"trace", summary.trace->folder().string()},
                   {"start_unix_ns", summary.trace->start_unix_ns()},
                   {"runs", summary.trace->runs()},
                   {"launches", summary.calls.all},
                   {"failed", summary.calls.failed},
                   {"unknown", summary.calls.unknown},
                   {"untimed", summary.untimed},
                   {"flops", summary.flops},
                   {"flops_coverage", summary.flops_coverage},
                   {"filtered", summary.loss.filtered},
                   {"overwritten", summary.loss.overwritten},
                   {"pauses", summary.loss.pauses},
                   {"lost", summary.loss.launches},
                   {"loss", loss_record(summary.loss)},
                   {"gaps", records_of(summary.loss.gaps, gap_record)},
                   {"mistakes", mistakes_record(summary.loss.mistakes)}};
  for (const View view : std::set{View::kKernel, summary.view}) {
    visit_view(summary, view,
               [&](const char* key, const auto& rows, auto describe, const auto& /*blank*/) {
                 report.push_back({key, records_of(rows, [&](const auto& row) {
                                     return describe(row, names);
                                   })});
               });
  }
  KernelNames shown(*summary.trace, names);
  return json_document(joined(
      std::move(report),
      {{"transfers", records_of(summary.transfers, transfer_record)},
       {"counted", counted_calls_record(summary.counted)},
       {"devices", records_of(summary.devices, device_record)},
       {"processes",
        records_of(summary.processes,
                   [&](const auto& row) { return process_record(row, summary.view, names); })},
       {"balance", balance_figures(summary.imbalance.all)},
       {"clocks", Record{{"hosts", summary.clocks.hosts},
                         {"unsynchronized", summary.clocks.unsynchronized},
                         {"within_ns", summary.clocks.within_ns}}},
       {"builds", builds_of(*summary.trace)},
       {"findings", records_of(summary.findings, [&shown](const auto& finding) {
          return finding_record(finding, shown);
        })}}));
}

std::string report_csv(const Summary& summary, Names names) {
  std::string out;
  visit_view(summary, summary.view,
             [&](const char* /*key*/, const auto& rows, auto describe, const auto& blank) {
               out = csv_table(describe(blank, names), records_of(rows, [&](const auto& row) {
                                 return describe(row, names);
                               }));
             });
  return out;
}

}  // namespace kerntap::tool
