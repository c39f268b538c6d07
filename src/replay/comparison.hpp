// Compares a replay's results with those that the launch had in the program.
#pragma once

#include <vector>

#include "replay/memory_state.hpp"

namespace kerntap::replay {

/// Gives each buffer a result that says only whether the program's launch changed it. This reads
/// all of the reference, so it also throws if any of that is damaged.
std::vector<BufferResult> find_changed_buffers(const Job& job, const std::vector<Buffer>& buffers);

/// Adds the differences of the run that `memory` has read back to the results. The capture must
/// have a reference. It returns whether the run matches.
bool compare_run(const Job& job, const std::vector<Buffer>& buffers, const MemoryState& memory,
                 std::vector<BufferResult>& results);

}  // namespace kerntap::replay
