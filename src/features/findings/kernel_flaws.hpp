// The findings that follow from how a kernel was set up: its geometry and its resources.
#pragma once

#include <span>
#include <vector>

#include "features/findings/findings.hpp"

namespace kerntap::tool {

struct Flaw {
  Finding::Evidence evidence;
  double wasted_share = 0;  ///< An estimate of the share of the launches' time that it wastes.
};

/// The flaws of each setup, in the same order. A flaw is left out where the trace shows that it
/// does no harm.
std::vector<std::vector<Flaw>> find_flaws(std::span<const SetupTime> times);

}  // namespace kerntap::tool
