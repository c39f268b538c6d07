// The report's tables, for the text formats and the page alike. Each refers to its summary.
#pragma once

#include <cstddef>
#include <vector>

#include "features/report/summary.hpp"
#include "output/result_table.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

/// The rows of one view. For the view by process, those are each kernel's imbalance.
ResultTable view_table(const Summary& summary, View view, const Style& style, size_t max_rows);

ResultTable transfer_table(const Summary& summary);
ResultTable device_table(const Summary& summary);

/// The processes that people see, in order of rank. If there are more than `max_rows`, those that
/// failed and the busiest come first. Helpers that only loaded a library are left out, except in
/// the views by process.
std::vector<const ProcessSummary*> listed_processes(const Summary& summary, size_t max_rows);
ResultTable process_table(const Summary& summary, size_t max_rows);

ColumnList<ProcessSummary> process_columns(const Summary& summary, Names names);
ColumnList<Balance> balance_columns(const Imbalance& imbalance);

}  // namespace kerntap::tool
