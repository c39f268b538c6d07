#pragma once

#include <string>

#include "output/value.hpp"
#include "read/arguments.hpp"

namespace kerntap::tool {

/// A number, a list of numbers, "0x…" for an address, "local[N]" for local memory, and otherwise
/// the bytes in hexadecimal, in the order they have in memory. Null if it is unknown.
Value argument_value(const read::Argument& argument);

/// The same for a table, after its name if that is known. Long bytes are cut, and a pointer
/// shows as its buffer.
std::string argument_text(const read::Argument& argument);

}  // namespace kerntap::tool
