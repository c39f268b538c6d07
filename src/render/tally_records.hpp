// The keys that several commands' rows have in common.
#pragma once

#include "analysis/shapes.hpp"
#include "analysis/tally.hpp"
#include "render/value.hpp"

namespace kerntap::render {

Record costs_record(const analysis::Costs& costs);
Record timed_record(const analysis::Timed& row);
Record shape_fields(const analysis::Shape& shape);

}  // namespace kerntap::render
