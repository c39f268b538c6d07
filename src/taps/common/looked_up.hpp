// In a library that is loaded with dlopen, finding a thread's variable takes a call of the loader.
// The compiler takes that for cheap, and makes the call again for nearly every use of the variable.
#pragma once

namespace kerntap::taps {

/// Returns the variable, in such a way that the compiler has to keep its address.
template <typename Variable>
Variable& looked_up(Variable& of_thread) {
  Variable* address = &of_thread;
  asm("" : "+r"(address));
  return *address;
}

}  // namespace kerntap::taps
