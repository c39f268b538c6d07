// Runs captured launches. This is the header that the command uses.
//
// A single CUDA launch runs in the calling process, so that a debugger or a profiler around the
// command needs no further settings. Anything else runs in child processes, because a kernel on a
// CPU device can kill its process, and a fault on a GPU ends its context.
#pragma once

#include <span>
#include <vector>

#include "replay/request.hpp"

namespace kerntap::replay {

/// CUDA's memory must get the addresses that it had in the program, and the libraries and the
/// driver of this process may lie just there. If they could, this starts the command afresh with
/// its mappings far away, and does not return. So call it before any output.
void make_room_for(std::span<const read::Capture* const> captures);

/// Gives an outcome for each capture. None may be damaged or a refusal. What a kernel prints goes
/// to standard error.
std::vector<Outcome> replay_all(std::span<const read::Capture* const> captures,
                                const Request& request);

}  // namespace kerntap::replay
