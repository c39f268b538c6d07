#include "features/diff/document/step_overview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "features/common/kernel_names.hpp"
#include "features/diff/document/diff_columns.hpp"
#include "output/prose.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

Record count_record(const Diff& phase) {
  const PhaseSteps& before = phase.sides[0].steps;
  const PhaseSteps& after = phase.sides[1].steps;
  return {{"range", after.range.empty() ? Value() : Value(after.range)},
          {"before_count", before.in_a_process(before.count)},
          {"after_count", after.in_a_process(after.count)},
          {"before_steady_count", before.in_a_process(phase.sides[0].units())},
          {"after_steady_count", after.in_a_process(phase.sides[1].units())}};
}

}  // namespace

Record overall_record(const Diff& diff) {
  const bool is_of_program = diff.scope().wall_clock() == WallClock::kProgram;
  return joined(
      scope_columns().record(diff.whole),
      {{"warm_wall_time", is_of_program ? total_columns().record(diff.warm_wall_time) : Value()}});
}

Value steps_record(const Diff& diff, Names names) {
  if (!diff.is_by_step()) {
    return {};
  }
  const ColumnList<DiffRow> columns = row_columns(names);
  const auto phase_record = [&columns](const Diff& phase) {
    List kernels;
    for (const KernelDiff& kernel : phase.kernels) {
      kernels.emplace_back(columns.record(kernel.summary()));
    }
    return joined(count_record(phase), {{"overall", overall_record(phase)}, {"kernels", kernels}});
  };
  return joined(count_record(diff),
                {{"same_length", diff.has_same_length()},
                 {"warm_up", total_columns().record(diff.warm_up)},
                 {"whole_runs", overall_record(*diff.whole_runs)},
                 {"other_phases", records_of(diff.other_phases, phase_record)}});
}

std::string steps_text(const TraceRuns& side) {
  const PhaseSteps& steps = side.steps;
  const auto count = static_cast<uint64_t>(std::llround(steps.in_a_process(steps.count)));
  const auto processes =
      static_cast<uint64_t>(std::llround(side.in_a_run(static_cast<double>(steps.processes))));
  return counted(count, "step", "steps") +
         (processes > 1 ? fmt::format(" in each of {} processes", count_text(processes)) : "");
}

std::string phase_name(const Diff& phase) {
  const std::string& range = phase.sides[1].steps.range;
  return range.empty() ? fmt::format("phase {}", phase.phase_number + 1) : literal(range);
}

std::string length_text(const Diff& diff) {
  if (!diff.is_by_step() || diff.has_same_length()) {
    return "";
  }
  const Diff& phase = diff.has_same_step_count()
                          ? *std::ranges::find_if_not(diff.other_phases, &Diff::has_same_step_count)
                          : diff;
  return fmt::format(
      "The runs differ in length: {} went from {} to {}. That alone fails no gate. If the number "
      "of steps is a result, as for a solver that must converge, compare with `--whole`.",
      &phase == &diff ? "the program" : phase_name(phase), steps_text(phase.sides[0]),
      steps_text(phase.sides[1]));
}

std::string whole_runs_notice(const Diff& diff) {
  constexpr auto kByReason = std::to_array<std::string_view>(
      {"", "only one of the traces has steps in all of its runs",
       "the steps differ in their number and in their launches, and may not be the same thing",
       "the steps differ in their number, and seem to be pieces of a larger job",
       "the steps are only a part of what the program does"});
  if (diff.no_steps == NoSteps::kNone) {
    return "";
  }
  return fmt::format(
      "Whole runs are compared, because {}.{}", kByReason.at(static_cast<size_t>(diff.no_steps)),
      diff.no_steps == NoSteps::kOnOneSide ? "" : " `--steady` compares the steps anyway.");
}

}  // namespace kerntap::tool
