// Reads the counts of the calls that are too short to record. See format/call_counts.hpp.
#pragma once

#include <vector>

#include "format/call_counts.hpp"
#include "read/process.hpp"

namespace kerntap::read {

/// The cells of a process's counts lane, as they are in its file now.
std::vector<format::CountCell> read_count_cells(const Process& process);

}  // namespace kerntap::read
