// Names the operators on a native stack, with no help from PyTorch. Each call of an operator passes
// through an exported function such as at::_ops::add_Tensor::call. So a launch pays only for its
// stack, and the many operators that launch nothing pay nothing.
#pragma once

#include <cstdint>

#include "taps/hook/loaded_object.hpp"

namespace kerntap::pytorch {

/// It only remembers the library, whose symbols are read when the first stack needs them.
void find_operators_in(const hook::LoadedObject& library);

/// The operator whose entry point holds an address, such as "aten::add", or null.
const char* operator_at(uintptr_t address);

}  // namespace kerntap::pytorch
