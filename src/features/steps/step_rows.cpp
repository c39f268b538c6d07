// The rows of `report --by step`. Programs get every step. People get every step of a short run,
// and of a long one its course in a few rows and its slowest steps.
#include <fmt/format.h>

#include <algorithm>

#include "features/common/origin_columns.hpp"
#include "features/steps/idle_text.hpp"
#include "features/steps/steps.hpp"
#include "output/prose.hpp"

namespace kerntap::tool {
namespace {

/// One step, or several that follow each other.
struct StepRow {
  const read::Process* process = nullptr;
  const PhaseSummary* phase = nullptr;
  size_t phase_place = 0;
  uint64_t number = 0;
  uint64_t count = 0;
  bool is_steady = false;
  uint64_t launches = 0;
  int64_t begin_ns = 0;
  double total_ns = 0;
  StepIdleTime idle;

  [[nodiscard]] double each(double sum) const { return sum / static_cast<double>(count); }
  [[nodiscard]] double ratio() const { return each(total_ns) / std::max(phase->median_ns, 1.0); }
  [[nodiscard]] bool is_slow() const { return is_steady && phase->is_slow(each(total_ns)); }
  [[nodiscard]] bool is_like(const StepRow& other) const {
    return process == other.process && phase == other.phase && is_steady == other.is_steady;
  }
  /// A gap is named only if it is a real part of a step.
  [[nodiscard]] bool has_long_gap() const {
    return 20 * static_cast<double>(idle.longest.duration_ns()) >= each(total_ns) &&
           idle.longest.duration_ns() > 0;
  }
};

std::vector<StepRow> all_step_rows(const StepSummary& summary, const IdleTimes& idle) {
  std::vector<StepRow> rows;
  for (const ProcessSteps& own : summary.steps->processes) {
    std::vector<size_t> places;
    for (size_t phase = 0; phase < own.phases.size(); ++phase) {
      places.push_back(summary.place_of(own, static_cast<uint16_t>(phase)));
    }
    for (const Step& step : own.steps) {
      const auto gaps = idle.steps.find(&step);
      rows.push_back({own.process, &summary.phases[places[step.phase]], places[step.phase],
                      step.number, step.count, step.is_steady, step.launches, step.begin_ns,
                      static_cast<double>(step.duration_ns()),
                      gaps != idle.steps.end() ? gaps->second : StepIdleTime()});
    }
  }
  return rows;
}

/// Combines each phase's steps of each process into about `most` rows in all.
std::vector<StepRow> course_of(std::vector<StepRow> rows, size_t most) {
  std::ranges::stable_sort(rows, {}, &StepRow::phase_place);
  const size_t in_row = (rows.size() + most - 1) / most;
  std::vector<StepRow> course;
  for (size_t taken = 0; const StepRow& row : rows) {
    if (course.empty() || taken == in_row || !row.is_like(course.back())) {
      course.push_back(row);
      taken = 1;
      continue;
    }
    StepRow& sum = course.back();
    ++taken;
    sum.count += row.count;
    sum.launches += row.launches;
    sum.total_ns += row.total_ns;
    sum.idle.total_ns += row.idle.total_ns;
    sum.idle.longest =
        std::ranges::max(sum.idle.longest, row.idle.longest, {}, &GapPiece::duration_ns);
  }
  return course;
}

ColumnList<StepRow> step_columns(bool has_processes, bool has_phases) {
  using Row = StepRow;
  const auto numbers = [](const Row& row) {
    return row.count > 1 ? fmt::format("{}-{}", row.number, row.number + row.count - 1)
                         : std::to_string(row.number);
  };
  const auto remark = [](const Row& row) {
    if (!row.is_steady) {
      return row.process->header().reuse_errno != 0 ? "not steady" : "warm-up";
    }
    return row.is_slow() ? "slow" : "";
  };
  const auto gap = [](const Row& row) {
    const GapPiece& longest = row.idle.longest;
    const std::string line = culprit_line(longest);
    return row.has_long_gap()
               ? fmt::format("{}: {}{}{}", duration_text(longest.duration_ns()),
                             idle_cause_text(longest.cause, !uses_device(*row.process)),
                             line.empty() ? "" : ", ", literal(line))
               : "";
  };
  // A step without times has no gaps, which does not mean that the device was busy.
  const auto idle = [](const Row& row) {
    return row.idle.total_ns == 0 && row.process->has_untimed_launches()
               ? Value()
               : Value(whole_ns(row.each(static_cast<double>(row.idle.total_ns))));
  };
  const auto gap_record = [](const Row& row) {
    const GapPiece& longest = row.idle.longest;
    return longest.duration_ns() == 0 ? Value()
                                      : Record{{"cause", traits_of(longest.cause).name},
                                               {"site", site_value(longest.origin.site)},
                                               {"duration_ns", longest.duration_ns()}};
  };
  const auto each = [](auto get) {
    return [get](const Row& row) {
      return whole_ns(row.each(static_cast<double>(std::invoke(get, row))));
    };
  };
  return {{"pid", has_processes ? "PID" : "", Unit::kInteger,
           [](const Row& row) { return row.process->pid(); }},
          {"rank", Unit::kInteger, [](const Row& row) { return row.process->rank(); }},
          {"phase", has_phases ? "PHASE" : "", Unit::kInteger,
           [](const Row& row) { return row.phase_place + 1; }},
          Column<Row>("step", "STEP", Unit::kInteger, &Row::number).shown_as(numbers),
          {"count", Unit::kCount, &Row::count},
          {"steady", Unit::kTruth, &Row::is_steady},
          {"start_ns", "START", Unit::kNanoseconds, &Row::begin_ns, {.drop_rank = 3}},
          {"duration_ns", "TIME", Unit::kNanoseconds, each(&Row::total_ns)},
          Column<Row>("ratio", "VS MEDIAN", Unit::kNone, &Row::ratio, {.drop_rank = 1})
              .shown_as([](const Row& row) { return fmt::format("{:.2f}×", row.ratio()); }),
          {"idle_ns", "IDLE", Unit::kNanoseconds, idle, {.hide = Hide::kIfAllUnknown}},
          {"launches", "LAUNCHES", Unit::kCount, each(&Row::launches), {.drop_rank = 2}},
          prose_column<Row>("NOTE", Unit::kText, remark),
          Column<Row>("longest_gap", "LONGEST GAP", Unit::kText, gap_record, {.is_label = true})
              .shown_as(gap)
              .shown_if_any(&Row::has_long_gap)};
}

}  // namespace

void add_step_rows(Document& document, const std::optional<StepSummary>& steps,
                   const IdleTimes& idle, bool only_steady, size_t max_rows) {
  constexpr size_t kMostListed = 50;
  constexpr size_t kCourseRows = 20;
  constexpr size_t kSlowestRows = 10;
  const ColumnList<StepRow> columns =
      steps ? step_columns(steps->steps->processes.size() > 1, steps->phases.size() > 1)
            : step_columns(false, false);
  std::vector<StepRow> rows = steps ? all_step_rows(*steps, idle) : std::vector<StepRow>();
  std::erase_if(rows, [=](const StepRow& row) { return only_steady && !row.is_steady; });
  const bool is_short = rows.size() <= std::min(kMostListed, max_rows);
  if (!is_short) {
    document.paragraph("The course of the run, with the mean of each row's steps:");
    document.table(columns, course_of(rows, kCourseRows),
                   {.has_gap = false, .max_rows = 3 * kCourseRows, .lister = "`--format csv`"});
    std::vector<StepRow> slow;
    std::ranges::copy_if(rows, std::back_inserter(slow), &StepRow::is_slow);
    std::ranges::stable_sort(slow, std::greater(), &StepRow::ratio);
    if (!slow.empty()) {
      document.paragraph("The steady steps that took at least 1.5 times the median:");
      document.table(columns, std::move(slow),
                     {.has_gap = false, .max_rows = kSlowestRows, .lister = "`--format csv`"});
    }
  }
  document.table(columns, std::move(rows),
                 {.key = "by_step", .is_main = true, .is_shown = is_short});
}

}  // namespace kerntap::tool
