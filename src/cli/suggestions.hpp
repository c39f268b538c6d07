// What to say of a name that matches nothing.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "read/trace.hpp"

namespace kerntap::cli {

/// "did you mean dgemm or sgemm?", or else `otherwise`. Stars around `typed` do not count.
std::string suggestion(std::string_view typed, const std::set<std::string>& names,
                       std::string_view otherwise);

/// That no kernel or work of the trace matches, and which may have been meant.
std::string no_match_text(const read::Trace& trace, const std::string& pattern);

/// Says so for each pattern that no kernel, work or transfer of the trace matches.
void tell_unmatched(const read::Trace& trace, const std::vector<std::string>& patterns);

}  // namespace kerntap::cli
