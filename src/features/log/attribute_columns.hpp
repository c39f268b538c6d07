// Columns for the attributes that describe themselves. This is the only place that turns one into
// output, so a tap's new attribute reaches every format with no change here or elsewhere.
#pragma once

#include <vector>

#include "output/column.hpp"
#include "read/launch.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// A column for each of the trace's attributes. Its key is the attribute's name, with underscores
/// added if `log` or an export already has that key. Keys stay valid until the program ends.
std::vector<Column<read::Launch>> attribute_columns(const read::Trace& trace);

}  // namespace kerntap::tool
