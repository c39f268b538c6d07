// What a typed name stands for, and what to say if it matches nothing.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "query/selection.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// Gives "did you mean dgemm or sgemm?", or `otherwise` if no name is similar. Stars around `typed`
/// do not count.
std::string suggestion(std::string_view typed, const std::set<std::string>& names,
                       std::string_view otherwise);

/// The one of `names` that kerntap prints as `typed`, such as the name with a newline for `a\nb`.
/// If `typed` is itself among them, or none is printed so, the result is `typed`.
std::string name_printed_as(const std::set<std::string>& names, const std::string& typed);

/// The one kernel that a table calls `typed`, or null.
const read::Kernel* shortened_to(const read::Trace& trace, const std::string& typed);

/// The criteria, with each name that matches nothing replaced by the kernel that a table shortens
/// to it, if there is one.
Criteria with_patterns(const read::Trace& trace, Criteria criteria);

/// Says that no kernel or work of the trace matches, and which may have been meant.
std::string no_match_text(const read::Trace& trace, const std::string& pattern);

/// Prints a remark for each of the criteria's names and ranges that matches nothing in the trace.
/// `has_found` says whether any launch met the criteria. Looking for ranges takes another pass over
/// the trace, which is saved when a single range is known to have matched.
void tell_unmatched(read::Trace& trace, const Criteria& criteria, bool has_found);

/// The same for a selection that has been read.
void tell_unmatched(const Selection& selection);

/// Whether no process recorded a launch or a mark, whatever was selected.
bool has_no_launch_records(const read::Trace& trace);

}  // namespace kerntap::tool
