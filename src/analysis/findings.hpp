#pragma once

#include <vector>

#include "analysis/finding.hpp"
#include "analysis/setup_times.hpp"
#include "analysis/summary.hpp"

namespace kerntap::analysis {

/// At most five, the most at stake first.
std::vector<Finding> find_findings(const Summary& summary, const SetupTimes& times);

}  // namespace kerntap::analysis
