// What the rest of the BLAS tap needs from the code that records calls.
#pragma once

#include <cstdint>

namespace kerntap::blas {

/// Ends the thread's call as abandoned if it lies below that stack pointer. See jumps.hpp.
void abandon_call_below(uintptr_t stack_pointer);

}  // namespace kerntap::blas
