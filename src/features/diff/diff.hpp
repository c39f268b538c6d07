// Compares two traces: what did a change make slower? This is the feature's public header.
//
// A RunCollector reduces each trace to times by run. `compare_traces` aligns the two, and tests the
// ratio of each pair of times against the noise between runs. The gate then decides which of the
// sure changes fail a build.
#pragma once

#include <string>

#include "features/diff/comparison.hpp"
#include "features/diff/gate.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

/// It refers to the comparison. The style must have the width that it will be printed at.
Document diff_document(const Diff& diff, const Style& style);

/// Says why the gate fails, or else why it cannot pass.
std::string gate_text(const Diff& diff, const GateResult& result, double percent, Names names);

}  // namespace kerntap::tool
