// Finds, for each kernel and shape of one trace, what it became in the other.
#pragma once

#include <array>
#include <vector>

#include "features/diff/kernel_runs.hpp"

namespace kerntap::tool {

using RunsEntry = decltype(TraceRuns::kernels)::value_type;

/// One shape of a kernel, before and after. One side is null if it was added or removed.
using ShapePair = std::array<RunsEntry*, 2>;

/// The pairs of each kernel. A matrix product that moved to another routine is among the new
/// routine's pairs.
std::vector<std::vector<ShapePair>> pair_kernels(std::array<TraceRuns, 2>& sides);

}  // namespace kerntap::tool
