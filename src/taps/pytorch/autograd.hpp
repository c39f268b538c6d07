// Follows backward passes. PyTorch runs a GPU's part of one on a thread of its own, which has none
// of the ranges and Python frames of the thread that called backward().
//
// Two of the engine's functions are intercepted. One is called once for a pass, on the calling
// thread, and begins a team. The other is called for each node, on the thread that runs it. That
// thread joins the team, and the node becomes the operator of its launches.
#pragma once

#include <cstdint>

#include "taps/hook/loaded_object.hpp"

namespace kerntap::pytorch {

/// A function is intercepted only under a symbol whose parameters are known.
void watch_backward_passes(const hook::LoadedObject& library);

/// Says where the forward operator was called whose node the calling thread is running.
void set_cause_of_node(uint32_t cause);

}  // namespace kerntap::pytorch
