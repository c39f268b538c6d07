#pragma once

#include <string>
#include <string_view>

#include "features/blame/examine.hpp"
#include "output/style.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {

/// For people. It cuts long lists, and ends with the verdict.
std::string blame_table(const Blame& blame, const Style& style, read::CallSites& sites);

std::string blame_json(const Blame& blame, Names names, read::CallSites& sites);

/// A row for each launch in flight, and for each stream's last finished one.
std::string blame_csv(const Blame& blame, Names names, read::CallSites& sites);

}  // namespace kerntap::tool
