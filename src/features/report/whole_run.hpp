// The part of a report that counts all the launches of a run in light mode, with those that the
// trace no longer holds.
#pragma once

#include <optional>

#include "features/report/summary.hpp"
#include "output/result_table.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

/// Nothing unless the selection takes whole processes, and some of them record in light mode.
std::optional<WholeRun> count_whole_run(const Selection& selection, View view);

/// The summary has a `whole_run`, and must outlive the table.
ResultTable whole_run_table(const Summary& summary, const Style& style, TableOptions options);

}  // namespace kerntap::tool
