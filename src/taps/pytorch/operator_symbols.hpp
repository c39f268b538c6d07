// Names the operators on a native stack, with no help from PyTorch. Each call of an operator passes
// through an exported function such as at::_ops::add_Tensor::call. So a launch pays only for its
// stack, and the many operators that launch nothing pay nothing.
#pragma once

#include <cstdint>

#include "taps/hook/loaded_object.hpp"

namespace kerntap::pytorch {

struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  [[nodiscard]] bool holds(uintptr_t address) const { return address >= begin && address < end; }
};

/// The entry points are generated together, so they lie side by side in the library.
AddressRange range_of_entry_points(const hook::LoadedObject& library);

/// It only remembers the library, whose symbols are read when the first stack needs them.
void find_operators_in(const hook::LoadedObject& library);

/// The operator whose entry point holds an address, such as "aten::add", or null.
const char* operator_at(uintptr_t address);

}  // namespace kerntap::pytorch
