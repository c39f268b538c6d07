// The columns that the rows of several commands have in common. A column that is added here appears
// in every format of every command that uses its list.
#pragma once

#include "output/column.hpp"
#include "output/style.hpp"
#include "query/sums/shapes.hpp"
#include "query/sums/tally.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// `name`, `symbol` and `backend`. People see the name as the table's label, shortened to fit, and
/// the back end only if the rows differ in it.
ColumnList<read::Kernel> kernel_columns(const read::Trace& trace, Names names);

/// `build`, which identifies a kernel's code. It is the last key of its rows.
ColumnList<read::Kernel> kernel_build_column();

/// The sizes and the geometry, for programs only. People get `shape_text` instead.
ColumnList<Shape> shape_columns();

/// The flops and bytes, and their rates.
ColumnList<Costs> cost_columns();

/// The counts, times and costs of one kernel's launches.
ColumnList<CallSums> call_sum_columns();

/// The count, time and costs of launches of any kernels.
ColumnList<LaunchSums> launch_sum_columns();

/// Where only some of a row's launches state flops or bytes, its rate is theirs alone, and their
/// share of the row's time is the rate's coverage. This says whether it is low enough to need a
/// note. A mark around a library's call always adds a little time, so 99% counts as all.
inline bool is_partial(std::optional<double> coverage) {
  return coverage && *coverage < 0.99;
}

inline std::string coverage_text(double coverage) {
  return coverage < 0.001 ? "<0.1%" : percent_text(coverage);
}

}  // namespace kerntap::tool
