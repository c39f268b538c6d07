#include "query/counted_calls.hpp"

#include <algorithm>
#include <map>

#include "read/file/count_cells.hpp"

namespace kerntap::tool {

CountedCalls count_calls(const read::Trace& trace, size_t runs) {
  return count_calls(trace,
                     [&](const read::Process& process) { return trace.run_of(process) < runs; });
}

CountedCalls count_calls(const read::Trace& trace,
                         const std::function<bool(const read::Process&)>& is_wanted) {
  using CellKind = format::CountCell::Kind;
  CountedCalls counted;
  std::map<std::string_view, CountedCalls::Routine> routines;
  double flops_in_marks = 0;
  for (const auto& process : trace.processes()) {
    if (!is_wanted(*process)) {
      continue;
    }
    for (const format::CountCell& cell : read::read_count_cells(*process)) {
      const read::Kernel* kernel = process->catalog().kernel(cell.kernel).kernel;
      const auto flops = static_cast<double>(cell.flops);
      if (cell.kind == CellKind::kLeftOut) {
        counted.left_out += cell.calls;
      } else if (cell.kind == CellKind::kFlopsInMarks) {
        flops_in_marks += flops;
      } else if (kernel != nullptr && cell.kind <= CellKind::kCallsWithoutFlops) {
        CountedCalls::Routine& routine = routines[kernel->symbol];
        routine.name = kernel->symbol;
        routine.calls += cell.calls;
        if (cell.kind == CellKind::kCalls) {
          routine.flops = routine.flops.value_or(0) + flops;
        }
      }
    }
  }
  for (const auto& [name, routine] : routines) {
    counted.routines.push_back(routine);
    counted.calls += routine.calls;
    if (routine.flops) {
      counted.own_flops = counted.own_flops.value_or(0) + *routine.flops;
    }
  }
  if (counted.own_flops) {
    counted.own_flops = std::max(*counted.own_flops - flops_in_marks, 0.0);
  }
  std::ranges::stable_sort(counted.routines, std::greater(), &CountedCalls::Routine::flops);
  return counted;
}

}  // namespace kerntap::tool
