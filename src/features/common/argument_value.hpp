// A kernel's arguments, as programs and people see them.
#pragma once

#include <string>

#include "output/value.hpp"
#include "read/arguments.hpp"

namespace kerntap::tool {

/// The value is a number, a list of numbers, "0x…" for an address, or "local[N]" for local memory.
/// Any other is its bytes in hexadecimal, in the order they have in memory. It is null if unknown.
Value argument_value(const read::Argument& argument);

/// The argument for people: its name if that is known, and its value. A long run of bytes is cut,
/// and a pointer shows as the buffer that it points into.
std::string argument_text(const read::Argument& argument);

}  // namespace kerntap::tool
