// What a typed name stands for, and what to say if it matches nothing.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "query/filter.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// "did you mean dgemm or sgemm?", or else `otherwise`. Stars around `typed` do not count.
std::string suggestion(std::string_view typed, const std::set<std::string>& names,
                       std::string_view otherwise);

/// The one kernel that a table calls `typed`, or null.
const read::Kernel* shortened_to(const read::Trace& trace, const std::string& typed);

/// It expands those of its names that match nothing as patterns.
Criteria with_patterns(const read::Trace& trace, Criteria criteria);

/// That no kernel or work of the trace matches, and which may have been meant.
std::string no_match_text(const read::Trace& trace, const std::string& pattern);

/// Says so for each pattern that no kernel, work or transfer of the trace matches.
void tell_unmatched(const read::Trace& trace, const std::vector<std::string>& patterns);

}  // namespace kerntap::tool
