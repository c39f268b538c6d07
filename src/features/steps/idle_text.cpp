#include "features/steps/idle_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "features/common/origin_columns.hpp"
#include "features/steps/steps.hpp"
#include "output/prose.hpp"
#include "output/text.hpp"

namespace kerntap::tool {

std::string_view idle_cause_text(IdleCause cause, bool is_on_cpu) {
  if (is_on_cpu) {
    switch (cause) {
      case IdleCause::kInput:
        return "waiting for input";
      case IdleCause::kHostAsleep:
        return "asleep";
      case IdleCause::kHostBusy:
        return "busy";
      case IdleCause::kHostPreempted:
        return "waiting for a free core";
      case IdleCause::kHostUnseen:
        return "elsewhere";
      case IdleCause::kCompile:
        return "compiling";
      case IdleCause::kLaunchRate:
        return "short gaps";
      default:
        break;
    }
  }
  return traits_of(cause).text;
}

std::string culprit_line(const Culprit& culprit) {
  if (culprit.origin.site == nullptr) {
    return culprit.call != nullptr ? "in " + printable(culprit.call->name) : "";
  }
  const bool is_at_line =
      traits_of(culprit.cause).is_at_line && (culprit.call != nullptr || culprit.stack != nullptr);
  return (is_at_line ? "" : "before ") + place_text(*culprit.origin.site, kLineColumns);
}

std::string source_of(const read::Site* site, read::SourceText& sources) {
  return site != nullptr ? printable(sources.of(*site)) : "";
}

ColumnList<IdleRow> idle_keys() {
  using Row = IdleRow;
  return {
      {"cause", Unit::kText, [](const Row& row) { return traits_of(row.cause).name; }},
      {"site", [](const Row& row) { return site_value(row.origin.site); }},
      {"inner_site", [](const Row& row) { return site_value(row.origin.inner); }},
      {"is_next_launch", Unit::kTruth,
       [](const Row& row) { return row.call == nullptr && row.stack == nullptr; }},
      {"op", Unit::kText,
       [](const Row& row) { return row.origin.op != nullptr ? Value(*row.origin.op) : Value(); }},
      {"call", Unit::kText,
       [](const Row& row) { return row.call != nullptr ? Value(row.call->name) : Value(); }},
      {"count", Unit::kCount, &Row::count},
      {"total_ns", Unit::kNanoseconds, [](const Row& row) { return whole_ns(row.total_ns); }}};
}

ResultTable idle_table(std::span<const IdleRow> idle, const read::Trace& trace,
                       TableOptions options) {
  using Row = IdleRow;
  double all_ns = 0;
  for (const Row& row : idle) {
    all_ns += row.total_ns;
  }
  const auto is_on_cpu = [](const Row& row) {
    return row.device == nullptr && row.cause != IdleCause::kBetweenProcesses;
  };
  const auto sources = std::make_shared<read::SourceText>(trace);
  const auto source = [sources](const Row& row) { return source_of(row.origin.site, *sources); };
  ColumnList<Row> columns = {
      {"", "GAPS", Unit::kCount, &Row::count, {.drop_rank = 2}},
      {"", "TOTAL", Unit::kNanoseconds, [](const Row& row) { return whole_ns(row.total_ns); }},
      {"",
       "SHARE",
       Unit::kShare,
       [=](const Row& row) { return row.total_ns / all_ns; },
       {.drop_rank = 1}},
      prose_column<Row>(std::ranges::all_of(idle, is_on_cpu) ? "OUTSIDE KERNELS" : "IDLE BECAUSE",
                        Unit::kText,
                        [=](const Row& row) { return idle_cause_text(row.cause, is_on_cpu(row)); }),
      prose_column<Row>("LINE", Unit::kText,
                        [](const Row& row) { return literal(culprit_line(row)); })
          .shown_if_any([](const Row& row) { return !culprit_line(row).empty(); }),
      prose_column<Row>("SOURCE", Unit::kText, [=](const Row& row) { return literal(source(row)); },
                        {.drop_rank = 3, .is_label = true})
          .shown_if_any([=](const Row& row) { return !source(row).empty(); })};
  return {columns + idle_keys(), std::span(idle), std::move(options)};
}

std::string sampling_sentence(std::span<const IdleRow> idle, const read::Trace& trace) {
  double all_ns = 0;
  double unseen_ns = 0;
  double preempted_ns = 0;
  for (const IdleRow& row : idle) {
    all_ns += row.total_ns;
    unseen_ns += row.cause == IdleCause::kHostUnseen ? row.total_ns : 0;
    preempted_ns += row.cause == IdleCause::kHostPreempted ? row.total_ns : 0;
  }
  if (10 * preempted_ns > all_ns) {
    return "The machine was busy, and often kept the program off its cores. That distorts all "
           "times "
           "and findings here, so record it again on a quiet machine.";
  }
  const auto launches = [](const auto& process) { return !process->catalog().kernels().empty(); };
  const auto process = std::ranges::find_if(trace.processes(), launches);
  if (5 * unseen_ns <= all_ns || process == trace.processes().end()) {
    return "";
  }
  if ((*process)->is_light()) {
    return "kerntap cannot say where the program was in some long gaps, because light mode takes "
           "no samples of the host.";
  }
  const read::HostSamples& samples = read::host_samples(**process);
  const std::string reason = samples.problem().empty()
                                 ? fmt::to_string(fmt::join(samples.shortfalls(), ", and "))
                                 : std::string(samples.problem());
  return reason.empty() ? ""
                        : fmt::format(
                              "kerntap cannot say where the program was in some long gaps, "
                              "because {}.",
                              printable(reason));
}

}  // namespace kerntap::tool
