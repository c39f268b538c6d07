// What a reader must be told beside a result, in printable sentences.
#pragma once

#include <string>
#include <vector>

#include "query/loss.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// A list of dumps' labels, cut if it is long.
std::string labels_text(const std::set<std::string>& labels);

/// Why a recorder stopped.
std::string cause_text(int cause);

/// Why a file began to write over its oldest launches. It follows the words "a process's file".
std::string overwriting_text(int cause);

/// What happened and what to do about it.
std::string gap_text(const Gap& gap);

/// One for each kind of loss that occurred, and for each gap. If the trace is `empty` of launches,
/// the likely reason comes first.
std::vector<std::string> notices(const read::Trace& trace, const Loss& loss, bool empty);

}  // namespace kerntap::tool
