// With --shapes, the tap has PyTorch call it around every operator, through the same interface that
// torch.profiler uses. Unlike a dispatch mode, that is invisible to torch.compile.
#pragma once

#include "record/recorder.h"
#include "taps/hook/loaded_object.hpp"

namespace kerntap::pytorch {

/// Returns false, and writes a note, for a version of PyTorch that it does not know.
bool observe_operators(const hook::LoadedObject& library);

void describe_operators(kerntap_operators* operators);

}  // namespace kerntap::pytorch
