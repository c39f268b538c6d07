#pragma once

#include <string>

#include "output/csv.hpp"
#include "output/value.hpp"
#include "read/events.hpp"

namespace kerntap::tool {

Record event_record(const read::Event& event);
Columns event_columns();

/// A line in the columns of LaunchTable.
std::string event_line(const read::Event& event);

}  // namespace kerntap::tool
