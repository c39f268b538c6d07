// The report's parts, in the order in which they are printed.
#include <fmt/format.h>

#include <algorithm>

#include "features/common/counted_calls_text.hpp"
#include "features/common/notices.hpp"
#include "features/dumps/dumps.hpp"
#include "features/findings/findings.hpp"
#include "features/report/origin_views.hpp"
#include "features/report/report.hpp"
#include "features/report/whole_run.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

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
          {"host_calls", loss.host_calls},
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

Record left_out_record(const LeftOutRows& rows) {
  return {{"table", rows.table},
          {"launches", rows.launches},
          {"self_ns", rows.self_ns},
          {"share", rows.share},
          {"calls", rows.calls}};
}

void add_totals(Document& document, const Summary& summary) {
  const read::Trace& trace = *summary.trace;
  document.sentence(fmt::format("{}: {}", literal(trace.folder().string()),
                                fmt::join(report_totals(summary), ", ")));
  const auto coverage = [&](Facet facet) {
    return summary.kernel_ns > 0 && !has_origins(trace) ? 0.0 : coverage_of(summary, facet);
  };
  document.fields({{"trace", trace.folder().string()},
                   {"start_unix_ns", trace.start_unix_ns()},
                   {"runs", trace.runs()},
                   {"narrowed", summary.narrowing != Narrowing::kNone},
                   {"launches", summary.calls.all},
                   {"failed", summary.calls.failed},
                   {"unknown", summary.calls.unknown},
                   {"untimed", summary.untimed + summary.calls.untimed},
                   {"flops", summary.flops},
                   {"flops_coverage", summary.flops_coverage},
                   {"line_coverage", coverage(Facet::kLine)},
                   {"op_coverage", coverage(Facet::kOperator)},
                   {"filtered", summary.loss.filtered},
                   {"overwritten", summary.loss.overwritten},
                   {"pauses", summary.loss.pauses},
                   {"lost", summary.loss.launches},
                   {"loss", loss_record(summary.loss)},
                   {"gaps", records_of(summary.loss.gaps, gap_record)},
                   {"mistakes", mistakes_record(summary.loss.mistakes)}});
}

/// These follow the table that they are about.
void add_origin_remarks(Document& document, const Summary& summary) {
  if (const std::optional<Facet> facet = facet_of(summary.view)) {
    const std::string coverage = coverage_sentence(summary, *facet);
    document.gap();
    if (has_facet(summary, *facet)) {
      document.sentence(coverage);
    } else {
      document.notice(coverage);
    }
  }
  if (summary.view == View::kLine || summary.view == View::kInnerLine) {
    document.sentence(backward_advice(summary));
  }
  if (summary.view == View::kLine || summary.view == View::kKernel) {
    document.sentence(inner_lines_advice(summary));
  }
}

/// Why `--by step` or `--by idle` has no rows, or nothing.
std::string missing_steps_notice(const Summary& summary) {
  if (summary.narrowing >= Narrowing::kToRanges) {
    return "Steps and idle time depend on all launches, so this view takes only the filters for "
           "processes and times.";
  }
  return summary.view == View::kStep && !summary.steps
             ? "No step repeats in these launches. A range named `step` around each one would show "
               "it."
             : "";
}

/// A program with steps has its idle time in the step's breakdown, so people see these rows only if
/// it has none.
void add_idle_time(Document& document, const Summary& summary) {
  constexpr double kLeastShownNs = 10e6;
  constexpr size_t kShownRows = 5;
  const std::vector<IdleRow>& rows = summary.idle.rows;
  double idle_ns = 0;
  for (const IdleRow& row : rows) {
    idle_ns += row.cause != IdleCause::kBetweenProcesses ? row.total_ns : 0;
  }
  const bool is_shown =
      summary.view == View::kKernel && !summary.steps &&
      idle_ns >= std::max(kLeastShownNs, static_cast<double>(summary.kernel_ns.value_or(0)) / 10);
  if (summary.view != View::kIdle) {
    document.table(idle_table(rows, *summary.trace,
                              {.key = "idle",
                               .is_shown = is_shown,
                               .max_rows = kShownRows,
                               .lister = "`kerntap report --by idle`"}));
  }
  if (is_shown || summary.view == View::kIdle) {
    document.sentence(sampling_sentence(rows, *summary.trace));
  }
}

/// In light mode, the times of a few launches would be misread as those of all.
bool shows_times(const Summary& summary) {
  return summary.kernel_ns && summary.calls.untimed == 0;
}

/// In light mode, the counts of the whole run follow the table of the launches that are kept. If
/// that table would have no times, they take its place.
void add_rows(Document& document, const Summary& summary, const Style& style, size_t max_rows) {
  const bool has_counts =
      summary.whole_run && (summary.view == View::kKernel || facet_of(summary.view));
  const bool has_times = shows_times(summary);
  ResultTable kept = view_table(summary, summary.view, style, max_rows);
  const std::string lister = kept.options.lister;
  kept.options.is_main = kept.options.is_shown = has_times || !has_counts;
  document.table(std::move(kept));
  if (!has_counts) {
    return;
  }
  const bool is_shown = !has_times || summary.loss.overwritten > 0;
  if (is_shown && has_times) {
    document.gap();
    document.sentence(
        "That table has the launches that are kept. These are the counts of the whole run:");
  }
  document.table(whole_run_table(summary, style,
                                 {.key = "counts",
                                  .is_main = !has_times,
                                  .is_shown = is_shown,
                                  .max_rows = max_rows,
                                  .lister = lister}));
}

/// JSON always has the kernels, beside the rows that were asked for.
void add_view(Document& document, const Summary& summary, const Style& style, size_t max_rows) {
  if (summary.view != View::kKernel) {
    ResultTable kernels = view_table(summary, View::kKernel, style, max_rows);
    kernels.options.is_main = kernels.options.is_shown = false;
    document.table(std::move(kernels));
  }
  if (summary.view == View::kStep) {
    add_step_rows(document, summary.steps, summary.idle, summary.is_steady, max_rows);
  } else {
    add_rows(document, summary, style, max_rows);
  }
  if (summary.view == View::kStep || summary.view == View::kIdle) {
    document.notice(missing_steps_notice(summary));
  }
  if (!summary.whole_run || shows_times(summary)) {
    add_origin_remarks(document, summary);
  }
  document.field("others", records_of(summary.left_out, left_out_record));
}

void add_processes(Document& document, const Summary& summary, Names names, size_t max_rows) {
  constexpr size_t kMostUnasked = 32;
  const bool is_asked = summary.is_by_process();
  if (listed_processes(summary, SIZE_MAX).size() > (is_asked ? 0 : 1)) {
    document.table(process_table(summary, is_asked ? max_rows : std::min(max_rows, kMostUnasked)));
  }
  document.table(process_columns(summary, names), summary.processes,
                 {.key = "processes", .is_shown = false});
  document.field("balance", balance_columns(summary.imbalance).record(summary.imbalance.all));
  document.field("clocks", Record{{"hosts", summary.clocks.hosts},
                                  {"unsynchronized", summary.clocks.unsynchronized},
                                  {"within_ns", summary.clocks.within_ns}});
}

void add_remarks(Document& document, const Summary& summary) {
  const read::Trace& trace = *summary.trace;
  document.gap();
  for (std::string& sentence : job_sentences(summary)) {
    document.sentence(std::move(sentence));
  }
  if (!trace.tasks().empty()) {
    for (std::string& sentence : failure_sentences(trace)) {
      document.sentence(std::move(sentence));
    }
  }
  if (const auto labels = trace.dump_labels();
      !labels.empty() && summary.narrowing == Narrowing::kNone) {
    document.sentence(
        fmt::format("Dumped: {}; `kerntap dump` shows the values.", labels_text(labels)));
  }
  document.sentence(outside_sentence(summary));
  document.sentence(builds_sentence(summary));
  for (std::string& notice : report_notices(summary)) {
    document.notice(std::move(notice));
  }
}

}  // namespace

Document report_document(const Summary& summary, const Style& style, size_t max_rows) {
  Document document;
  add_totals(document, summary);
  add_steps(document, summary.steps, *summary.trace, style,
            summary.view == View::kKernel || summary.view == View::kStep);
  add_view(document, summary, style, max_rows);
  document.table(counted_calls_table(summary.counted));
  ResultTable transfers = transfer_table(summary);
  transfers.options.is_shown =
      !summary.whole_run || shows_times(summary);  // The counts include them.
  document.table(std::move(transfers));
  document.sentence(transfers_sentence(summary));
  document.field("counted",
                 summary.omits_counted_calls ? Value() : counted_calls_record(summary.counted));
  add_collectives(document, summary.collectives, style, max_rows);
  document.table(device_table(summary));
  add_idle_time(document, summary);
  add_processes(document, summary, style.names, max_rows);
  document.table(build_columns(), summary.builds, {.key = "builds", .is_shown = false});
  add_remarks(document, summary);

  KernelNames names(*summary.trace, style.names);
  add_findings(document, summary.findings, names);
  return document;
}

}  // namespace kerntap::tool
