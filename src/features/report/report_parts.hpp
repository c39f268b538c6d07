// The parts of a report beside its view, for a terminal and a page alike.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "features/report/summary.hpp"
#include "output/layout.hpp"

namespace kerntap::tool {

/// "1,024 launches", "3 kernels" and so on.
std::vector<std::string> report_totals(const Summary& summary);

// Each needs at least one row.
Table transfer_table(const Summary& summary, size_t width);
Table device_table(const Summary& summary, size_t width);
Listing process_table(const Summary& summary, size_t width, size_t max_rows);

/// For one whole run on the CPU, which has no device's idle time to tell it: that most of the time
/// was outside the kernels. Otherwise it is empty.
std::string outside_line(const Summary& summary);

/// Empty if no program was built.
std::string builds_line(const read::Trace& trace);

}  // namespace kerntap::tool
