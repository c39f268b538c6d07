// The columns that the rows of several commands have in common. A column that is added here appears
// in every format of every command that uses its list.
#pragma once

#include "output/column.hpp"
#include "output/style.hpp"
#include "query/shapes.hpp"
#include "query/tally.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// `name`, `symbol` and `backend`. People see the name as the table's label, shortened to fit, and
/// the back end only if the rows differ in it.
ColumnList<read::Kernel> kernel_columns(const read::Trace& trace, Names names);

/// `build`, which identifies a kernel's code. It is the last key of its rows.
ColumnList<read::Kernel> kernel_build_column();

/// The sizes and the geometry, for programs only. People get `shape_text` instead.
ColumnList<Shape> shape_columns();

/// The counts, times and costs of one kernel's launches.
ColumnList<CallSums> call_sum_columns();

/// The count, time and costs of launches of any kernels.
ColumnList<LaunchSums> launch_sum_columns();

}  // namespace kerntap::tool
