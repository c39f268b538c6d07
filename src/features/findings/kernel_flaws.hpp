// The findings that follow from how a kernel was set up: its geometry and its resources.
#pragma once

#include <vector>

#include "features/findings/finding.hpp"
#include "features/report/setup_times.hpp"

namespace kerntap::tool {

struct Flaw {
  Finding::Evidence evidence;
  double wasted_share = 0;  ///< An estimate of the share of the launches' time that it wastes.
};

/// The flaws of each setup, by its number. A flaw is left out where the trace shows that it does no
/// harm.
std::vector<std::vector<Flaw>> find_flaws(const SetupTimes& times);

}  // namespace kerntap::tool
