// Keeps a graph alive for as long as an executable graph that was made from it.
//
// A capture switches an executable graph's nodes off and on, which takes the handles of the
// original nodes. But programs often destroy the original as soon as they have instantiated it. So
// in a process that captures launches, the tap holds that call back and makes it later.
#pragma once

#include <vector>

#include "taps/cuda/graphs/graph_plan.hpp"

namespace kerntap::cuda {

void keep_graph(CUgraphExec executable, CUgraph graph, const std::vector<PlanNode>& plan);

/// Call it when the program destroys a graph. It returns whether that call must be withheld.
bool postpone_destruction(CUgraph graph);

/// Call it when the program removes a node from its graph.
void note_lost_node(CUgraphNode node);

/// Call it when the program has destroyed the executable graph.
void release_graph(CUgraphExec executable);

/// Whether all of the original nodes still exist.
bool has_original_nodes(CUgraphExec executable);

}  // namespace kerntap::cuda
