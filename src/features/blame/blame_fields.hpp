// The parts of blame's document that are for programs.
#pragma once

#include "features/blame/examine.hpp"
#include "output/document.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {

void add_blame_fields(Document& document, const Blame& blame, Names names, read::CallSites& sites);

}  // namespace kerntap::tool
