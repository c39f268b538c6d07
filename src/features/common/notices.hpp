// What a reader must be told beside a result, in printable sentences.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "query/loss.hpp"
#include "query/sums/tally.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// A list of dumps' labels, cut if it is long.
std::string labels_text(const std::set<std::string>& labels);

/// Says why a recorder stopped.
std::string cause_text(int cause);

/// Says why a file began to overwrite its oldest launches. The text continues a sentence that
/// begins with "a process's file".
std::string overwriting_text(int cause);

/// Says what the trace misses because of a gap in its recording, and what to do about it.
std::string gap_text(const Gap& gap);

/// A sentence for each kind of loss that occurred, and for each gap. If the trace has no launches,
/// which `empty` says, the likely reason comes first.
std::vector<std::string> notices(const read::Trace& trace, const Loss& loss, bool empty);

/// Says that some of these launches have no times, and how to get them.
std::string untimed_notice(const read::Trace& trace, const Calls& calls);

}  // namespace kerntap::tool
