// Describes the steady step, with which a report opens.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "features/common/origin_columns.hpp"
#include "features/steps/idle_text.hpp"
#include "features/steps/steps.hpp"
#include "output/prose.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kWhatColumns = 36;
/// A line with less of the step than this is not listed.
constexpr double kLeastListedShare = 0.01;

std::string step_time_text(double time_ns) {
  return duration_text(whole_ns(time_ns));
}

double time_of(const Origins& origins) {
  double time_ns = 0;
  for (const OriginTime& one : origins) {
    time_ns += static_cast<double>(one.time_ns);
  }
  return time_ns;
}

/// One line of a part of the step. In a trace without lines, it is one kernel.
struct PartLine {
  MainOrigin main;
  double each_ns = 0;
};

std::vector<PartLine> lines_of(const StepPart& part, size_t most) {
  const bool has_lines = std::ranges::any_of(
      part.origins, [](const OriginTime& one) { return one.origin.site != nullptr; });
  const double all_ns = std::max(time_of(part.origins), 1.0);
  std::vector<PartLine> lines;
  for (const Origins& line : ranked_by(has_lines ? Facet::kLine : Facet::kKernel, part.origins)) {
    if (lines.size() < most) {
      lines.push_back({main_origin(line), part.each_ns * time_of(line) / all_ns});
    }
  }
  return lines;
}

/// Causes that come before nearly every launch are shown once, with their main line.
std::vector<std::pair<IdleRow, size_t>> shown_idle_rows(const std::vector<IdleRow>& idle) {
  std::vector<std::pair<IdleRow, size_t>> rows;  // Each with the number of its other lines.
  std::map<IdleCause, size_t> places;
  for (const IdleRow& row : idle) {
    const bool is_spread = row.cause == IdleCause::kLaunchRate ||
                           row.cause == IdleCause::kDispatch || row.cause == IdleCause::kOverhead ||
                           row.cause == IdleCause::kHostPreempted;
    if (const auto [place, is_new] = places.try_emplace(row.cause, rows.size());
        is_spread && !is_new) {
      rows[place->second].first.total_ns += row.total_ns;
      ++rows[place->second].second;
    } else {
      rows.emplace_back(row, 0);
    }
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.first.total_ns; });
  return rows;
}

class BreakdownLister {
 public:
  BreakdownLister(const Breakdown& breakdown, const read::Trace& trace, KernelNames& names)
      : breakdown_(breakdown), sources_(trace), names_(names) {}

  void add_part(std::string_view name, const StepPart& part, size_t most_lines) {
    if (part.each_ns < 1) {
      return;
    }
    add({name, true, std::string(name), "", "", part.each_ns});
    for (const auto& [main, each_ns] : lines_of(part, most_lines)) {
      const Origin& origin = main.origin;
      const Facet facet = origin.op != nullptr ? Facet::kOperator : Facet::kKernel;
      const size_t others = main[facet].others;
      const std::string main_name = origin.op != nullptr
                                        ? elide(printable(*origin.op), kWhatColumns)
                                        : names_.of(*origin.kernel, kWhatColumns);
      add({name, false, others > 0 ? fmt::format("{} +{}", main_name, others) : main_name,
           origin.site != nullptr ? place_text(*origin.site, kLineColumns) : "",
           source_of(origin.site, sources_), each_ns});
    }
  }

  void add_idle() {
    constexpr size_t kMostCauses = 6;
    const bool is_on_cpu = breakdown_.device == nullptr;
    add({"idle", true, is_on_cpu ? "outside kernels" : "idle", "", "", breakdown_.idle_ns});
    const auto rows = shown_idle_rows(breakdown_.idle);
    double rest_ns = breakdown_.idle_ns;
    for (const auto& [row, others] : rows | std::views::take(kMostCauses)) {
      const std::string line = row.cause == IdleCause::kOverhead ? "" : culprit_line(row);
      const double each_ns = row.total_ns / static_cast<double>(breakdown_.sampled_steps);
      if (add({"idle", false, std::string(idle_cause_text(row.cause, is_on_cpu)),
               others > 0 && !line.empty() ? fmt::format("{} +{}", line, others) : line,
               line.empty() ? "" : source_of(row.origin.site, sources_), each_ns})) {
        rest_ns -= each_ns;
      }
    }
    if (rest_ns < breakdown_.idle_ns) {
      add({"idle", false, "other causes and lines", "", "", rest_ns});
    }
  }

  std::vector<BreakdownRow> finish() { return std::move(rows_); }

 private:
  bool add(BreakdownRow row) {
    row.share = row.each_ns / std::max(breakdown_.each_ns, 1.0);
    const bool is_listed = row.is_total || row.share >= kLeastListedShare;
    if (is_listed) {
      rows_.push_back(std::move(row));
    }
    return is_listed;
  }

  const Breakdown& breakdown_;
  read::SourceText sources_;
  KernelNames& names_;
  std::vector<BreakdownRow> rows_;
};

ColumnList<BreakdownRow> breakdown_columns() {
  using Row = BreakdownRow;
  const auto what = [](const Row& row) {
    return row.is_total ? strong(row.what)
                        : "  " + (row.part == "idle" ? row.what : literal(row.what));
  };
  const auto text = [](std::string Row::* member, const char* title, TableHints hints) {
    return prose_column<Row>(
               title, Unit::kText, [=](const Row& row) { return literal(row.*member); }, hints)
        .shown_if_any([=](const Row& row) { return !(row.*member).empty(); });
  };
  return {
      {"", "PER STEP", Unit::kNanoseconds, [](const Row& row) { return whole_ns(row.each_ns); }},
      {"", "SHARE", Unit::kShare, &Row::share, {.drop_rank = 1}},
      prose_column<Row>("SPENT ON", Unit::kText, what),
      text(&Row::line, "LINE", {}),
      text(&Row::source, "SOURCE", {.drop_rank = 2, .is_label = true})};
}

Record part_record(const StepPart& part) {
  constexpr size_t kMostLines = 10;
  const auto line_record = [](const PartLine& line) {
    const Origin& origin = line.main.origin;
    return Record{{"site", site_value(origin.site)},
                  {"op", origin.op != nullptr ? Value(*origin.op) : Value()},
                  {"kernel", origin.kernel->name},
                  {"step_ns", whole_ns(line.each_ns)}};
  };
  return {{"step_ns", whole_ns(part.each_ns)},
          {"lines", records_of(lines_of(part, kMostLines), line_record)}};
}

Record breakdown_record(const Breakdown& breakdown) {
  const auto steps = static_cast<double>(breakdown.sampled_steps);
  const ColumnList<IdleRow> keys =
      idle_keys() + Column<IdleRow>("step_ns", [=](const IdleRow& row) {
        return whole_ns(row.total_ns / steps);
      });
  return {{"steps", breakdown.sampled_steps},
          {"step_ns", whole_ns(breakdown.each_ns)},
          {"kernels", part_record(breakdown.kernels)},
          {"collectives", part_record(breakdown.collectives)},
          {"transfers", part_record(breakdown.transfers)},
          {"idle", Record{{"step_ns", whole_ns(breakdown.idle_ns)},
                          {"causes", keys.records(breakdown.idle)}}}};
}

Record phase_record(const PhaseSummary& phase) {
  return {{"count", phase.count},
          {"steady_count", phase.steady_count},
          {"processes", phase.members.size()},
          {"range", text_or_null(phase.range)},
          {"kernel", phase.kernel->name},
          {"launches", phase.launches_each},
          {"median_ns", whole_ns(phase.median_ns)},
          {"mean_ns", whole_ns(phase.mean_ns)},
          {"min_ns", whole_ns(phase.min_ns)},
          {"p10_ns", whole_ns(phase.p10_ns)},
          {"p90_ns", whole_ns(phase.p90_ns)},
          {"max_ns", whole_ns(phase.max_ns)},
          {"drift", phase.drift_ns
                        ? Value(phase.drift_ns->second / std::max(phase.drift_ns->first, 1.0))
                        : Value()},
          {"breakdown", phase.breakdown ? Value(breakdown_record(*phase.breakdown)) : Value()}};
}

/// What tells a phase from the others: its range, its main line, or its longest kernel.
std::string phase_mark(const PhaseSummary& phase, KernelNames& names) {
  if (!phase.range.empty()) {
    return "the range " + literal(elide(printable(phase.range), kWhatColumns));
  }
  const Origin main =
      phase.breakdown ? main_origin(phase.breakdown->kernels.origins).origin : Origin();
  const read::Kernel& kernel = main.kernel != nullptr ? *main.kernel : *phase.kernel;
  return fmt::format(
      "with {}{}", literal(names.of(kernel, kWhatColumns)),
      main.site != nullptr ? " from " + literal(place_text(*main.site, kLineColumns)) : "");
}

}  // namespace

std::vector<BreakdownRow> breakdown_rows(const PhaseSummary& phase, const read::Trace& trace,
                                         KernelNames& names) {
  if (!phase.breakdown) {
    return {};
  }
  BreakdownLister lister(*phase.breakdown, trace, names);
  lister.add_part("kernels", phase.breakdown->kernels, 4);
  lister.add_part("collectives", phase.breakdown->collectives, 2);
  lister.add_part("transfers", phase.breakdown->transfers, 2);
  lister.add_idle();
  return lister.finish();
}

std::string phase_sentence(const StepSummary& summary, size_t place, KernelNames& names) {
  const PhaseSummary& phase = summary.phases[place];
  const std::string launches =
      counted(static_cast<uint64_t>(whole_ns(phase.launches_each)), "launch", "launches");
  const std::string processes =
      phase.members.size() > 1 ? fmt::format(" in {} processes", count_text(phase.members.size()))
                               : "";
  const std::string mean = strong(step_time_text(phase.mean_ns));
  if (place > 0) {
    return fmt::format("Phase {} ({}) has {} steps{}, each of {} and {}.", place + 1,
                       phase_mark(phase, names), count_text(phase.count), processes, launches,
                       mean);
  }
  const bool is_marked = summary.phases.size() > 1 || !phase.range.empty();
  std::string text = fmt::format(
      "A steady step{} has {} and takes {} on average. The median is {}, and 80% take {} to {}. ",
      is_marked ? fmt::format(" ({})", phase_mark(phase, names)) : "", launches, mean,
      step_time_text(phase.median_ns), step_time_text(phase.p10_ns), step_time_text(phase.p90_ns));
  text += summary.lacks_start
              ? fmt::format("The trace holds {} of the run's steps{}.", count_text(phase.count),
                            processes)
              : fmt::format("There were {} steps{}, of which {} belonged to a warm-up of {}.",
                            count_text(phase.count), processes,
                            count_text(phase.count - phase.steady_count),
                            duration_text(summary.warm_up_ns));
  if (!phase.breakdown && phase.members.front().first->process->has_untimed_launches() &&
      phase.mean_ns > 1.5 * phase.median_ns) {
    text +=
        " Without device times, only the mean is the device's pace. The other times are those in "
        "which the host issued a step.";
  }
  if (const auto& drift = phase.drift_ns) {
    text += fmt::format(" The steps get {}, from {} in the first third to {} in the last.",
                        drift->second > drift->first ? "slower" : "faster",
                        step_time_text(drift->first), step_time_text(drift->second));
  }
  if (phase.breakdown && phase.breakdown->sampled_steps < phase.steady_count) {
    text += fmt::format(" The parts below are those of a sample of {} steps, which took {} each.",
                        count_text(phase.breakdown->sampled_steps),
                        step_time_text(phase.breakdown->each_ns));
  }
  return text;
}

void add_steps(Document& document, const std::optional<StepSummary>& summary,
               const read::Trace& trace, const Style& style, bool is_shown) {
  if (!summary) {
    document.field("steps", Value());
    return;
  }
  const std::vector<PhaseSummary>& phases = summary->phases;
  document.field("steps", joined(phase_record(phases.front()),
                                 Record{{"warm_up_ns", summary->warm_up_ns},
                                        {"phases", records_of(phases, phase_record)}}));
  constexpr size_t kMostShown = 4;
  KernelNames names(trace, style.names);
  const auto time_in = [](const PhaseSummary& phase) {
    return phase.mean_ns * phase.steps_in_series;
  };
  for (size_t place = 0; is_shown && place < std::min(phases.size(), kMostShown); ++place) {
    const PhaseSummary& phase = phases[place];
    const bool is_divided = place == 0 || (place == 1 && 5 * time_in(phase) >= time_in(phases[0]));
    if (place <= 2) {
      document.gap();
    }
    document.sentence(phase_sentence(*summary, place, names));
    if (is_divided && phase.breakdown) {
      document.table(breakdown_columns(), breakdown_rows(phase, trace, names));
      if (10 * phase.breakdown->idle_ns >= phase.breakdown->each_ns) {
        document.sentence(sampling_sentence(phase.breakdown->idle, trace));
      }
    }
  }
  if (is_shown && phases.size() > kMostShown) {
    document.sentence(
        fmt::format("`--by step` also has {}.",
                    counted(phases.size() - kMostShown, "shorter phase", "shorter phases")));
  }
}

}  // namespace kerntap::tool
