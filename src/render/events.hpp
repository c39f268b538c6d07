#pragma once

#include <string>

#include "read/events.hpp"
#include "render/csv.hpp"
#include "render/value.hpp"

namespace kerntap::render {

Record event_record(const read::Event& event);
Columns event_columns();

/// A line in the columns of LaunchTable.
std::string event_line(const read::Event& event);

}  // namespace kerntap::render
