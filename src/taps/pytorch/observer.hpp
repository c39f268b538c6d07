// Has PyTorch call the tap around operators, with the same callbacks that torch.profiler gets.
// Unlike a dispatch mode, those are invisible to torch.compile.
//
// It does not register them, because PyTorch then copies and rebuilds its list of callbacks for
// every node of a backward pass. It intercepts the function through which each operator asks for
// its callbacks, and adds its own to the answer. That also lets it choose which calls to observe.
#pragma once

#include <cstdint>

#include "record/recorder.h"
#include "taps/hook/loaded_object.hpp"

namespace kerntap::pytorch {

/// This is for --shapes. It returns false, and writes a note, for a version that it does not know.
bool observe_all_operators(const hook::LoadedObject& library);

/// This is the default. It observes only the calls that a native stack cannot name: those of custom
/// operators, and those through torch.ops or TorchScript. It too leaves an unknown version alone.
void observe_operators_without_entry_points(const hook::LoadedObject& library);

// These are for kerntap_framework.
uint64_t hash_operators();
void describe_operators(kerntap_operators* operators);

}  // namespace kerntap::pytorch
