// Follows CUDA events, so that a wait for one becomes a dependency between launches.
#pragma once

#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// Call it when an event comes to stand for something other than the end of recorded launches. A
/// launch that waits for the event then gets no dependencies from it, and counts as behind unseen
/// work.
void stands_for_unseen(CUevent event);

}  // namespace kerntap::cuda
