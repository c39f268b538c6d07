#pragma once

#include <vector>

#include "features/findings/finding.hpp"
#include "features/report/setup_times.hpp"
#include "features/report/summary.hpp"

namespace kerntap::tool {

/// At most five, the most at stake first.
std::vector<Finding> find_findings(const Summary& summary, const SetupTimes& times);

}  // namespace kerntap::tool
