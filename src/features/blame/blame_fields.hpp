// Writes the fields and tables that `blame` prints as JSON or CSV.
#pragma once

#include <vector>

#include "features/blame/blame.hpp"

namespace kerntap::tool {

/// The host calls that a process was in. A healthy one has none, since it may exit while a thread
/// of its own waits.
std::vector<read::Launch> open_calls_of(const ProcessBlame& blame, const read::Trace& trace);

void add_blame_fields(Document& document, const Blame& blame, Names names);

}  // namespace kerntap::tool
