// Compiles and changes in memory, which `log` lists among the launches.
#pragma once

#include "features/log/launch_table.hpp"
#include "output/column.hpp"
#include "read/events.hpp"

namespace kerntap::tool {

ColumnList<read::Event> event_columns();

LogLine event_line(const read::Event& event);

}  // namespace kerntap::tool
