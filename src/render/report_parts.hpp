// The parts of a report beside its view, for a terminal and a page alike.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/summary.hpp"
#include "render/layout.hpp"

namespace kerntap::render {

/// "1,024 launches", "3 kernels" and so on.
std::vector<std::string> report_totals(const analysis::Summary& summary);

// Each needs at least one row.
Table transfer_table(const analysis::Summary& summary, size_t width);
Table device_table(const analysis::Summary& summary, size_t width);
Listing process_table(const analysis::Summary& summary, size_t width, size_t max_rows);

/// For one whole run on the CPU, which has no device's idle time to tell it: that most of the time
/// was outside the kernels. Otherwise it is empty.
std::string outside_line(const analysis::Summary& summary);

/// Empty if no program was built.
std::string builds_line(const read::Trace& trace);

}  // namespace kerntap::render
