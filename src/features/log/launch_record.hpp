#pragma once

#include "output/csv.hpp"
#include "output/style.hpp"
#include "output/value.hpp"
#include "read/launch.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {

/// A launch's fields for JSON and CSV: those that all have, then its back end's own.
Record launch_record(const read::Launch& launch, Names names, read::CallSites& sites);

/// The keys of all back ends.
Columns launch_columns();

}  // namespace kerntap::tool
