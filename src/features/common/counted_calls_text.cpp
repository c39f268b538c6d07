#include "features/common/counted_calls_text.hpp"

#include <fmt/format.h>

#include <vector>

#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {

namespace {

ColumnList<CountedCalls::Routine> routine_columns() {
  using Row = CountedCalls::Routine;
  return {
      {"name", "BLAS LEVEL 1 (COUNTED, NOT TIMED)", Unit::kText, &Row::name, {.is_label = true}},
      {"calls", "CALLS", Unit::kCount, &Row::calls},
      {"flops", "FLOPS", Unit::kFlops, &Row::flops}};
}

}  // namespace

ResultTable counted_calls_table(const CountedCalls& calls) {
  return {routine_columns(), calls.routines};
}

Record counted_calls_record(const CountedCalls& calls) {
  return {{"calls", calls.calls},
          {"flops", calls.own_flops},
          {"filtered", calls.left_out},
          {"routines", routine_columns().records(calls.routines)}};
}

std::string counted_calls_sentence(const CountedCalls& calls) {
  std::vector<std::string> parts;
  for (const CountedCalls::Routine& routine : calls.routines) {
    parts.push_back(fmt::format("{} ({}{})", printable(routine.name),
                                counted(routine.calls, "call", "calls"),
                                routine.flops ? ", " + flops_text(routine.flops) : ""));
  }
  return fmt::format("BLAS level 1 was counted but not timed: {}.", fmt::join(parts, ", "));
}

}  // namespace kerntap::tool
