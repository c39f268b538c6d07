// Where a launch came from, for people. All these texts are printable.
#pragma once

#include <string>
#include <vector>

#include "read/launch.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// "aten::linear", followed by " (aten::addmm)" if the inner operator is another. Empty if the
/// launch has no operator.
std::string operator_text(const read::Launch& launch);

/// The end of a line of the log: " by aten::linear at Net.forward (train.py:42)". If the inner site
/// is another, it follows after "via".
std::string origin_text(const read::Launch& launch);

/// The operator and the stack, innermost first, in a few lines that always include the site:
///
///     by   aten::embedding
///     …    4 frames in torch
///     at   Net.forward (train.py:12)
///            x = self.embedding(ids)
///     …    2 frames in torch
///     from main (train.py:30)
///
/// Frames inside the site begin with "in". The site's text follows it if the file is unchanged.
std::vector<std::string> origin_lines(const read::Launch& launch, const read::Trace& trace);

}  // namespace kerntap::tool
