// What the rest of the tap needs from its knowledge of CUDA graphs.
#pragma once

#include <cstdint>
#include <optional>

#include "taps/cuda/api.hpp"
#include "taps/cuda/cupti/pending.hpp"
#include "taps/cuda/graphs/executable_graph.hpp"

namespace kerntap::cuda {

/// Handles CUPTI's notice that a node was cloned. Instantiating a graph clones every node, and the
/// node's records carry the clone's id.
void note_cloned_node(const CUpti_GraphData& data);

/// Removes and returns the launch of the replay `correlation` that a record is for.
std::optional<PendingLaunch> take_graph_launch(uint32_t correlation, const NodeRecord& record);

}  // namespace kerntap::cuda
