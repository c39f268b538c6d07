// Writes a capture's buffers for NumPy.
#pragma once

#include <vector>

#include "replay/memory_state.hpp"

namespace kerntap::replay {

/// Writes NAME.before.npy for each buffer, and NAME.after.npy if the capture has a reference.
void write_captured_buffers(const Job& job, const std::vector<Buffer>& buffers);

/// Writes NAME.replay.npy with what the device has now.
void write_replayed_buffers(const Job& job, const std::vector<Buffer>& buffers,
                            const MemoryState& memory);

}  // namespace kerntap::replay
