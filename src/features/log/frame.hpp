// The rows of `log` in the columnar stream from which the Python module makes a data frame.
#pragma once

#include "output/style.hpp"
#include "query/selection.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {

/// Writes the selected launches as batches, on all cores. See output/columnar.hpp.
void write_launch_batches(const Selection& selection, Names names, read::CallSites& sites,
                          const Sink& sink);

}  // namespace kerntap::tool
