// The keys that several commands' rows have in common.
#pragma once

#include "output/value.hpp"
#include "query/shapes.hpp"
#include "query/tally.hpp"

namespace kerntap::tool {

/// The `build` of a row. A variant has one even where its code differs from run to run.
Value build_of(const read::Kernel& kernel);

/// Adds it as the last key, so that the other columns of a CSV file keep their places.
Record with_build(Record record, const read::Kernel& kernel);

Record costs_record(const Costs& costs);
Record timed_record(const CallSums& row);
Record shape_fields(const Shape& shape);

}  // namespace kerntap::tool
