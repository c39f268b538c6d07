// Runs the probes around the CUDA driver's calls, and gives them the driver's functions.
#pragma once

#include <cstdint>
#include <span>

#include "probes/hooks.hpp"
#include "taps/cuda/launches/issue.hpp"

namespace kerntap::cuda {

/// Call this on the way into a driver call, once its launches are written, if probes::any_on().
void begin_probing(const Destination& destination, std::span<const probes::Launch> launches);

/// Call this on the way out of any driver call, before the row's own handler. It finishes what
/// begin_probing began in that call, and lets the probes collect.
void finish_probing(const Call& call);

}  // namespace kerntap::cuda
