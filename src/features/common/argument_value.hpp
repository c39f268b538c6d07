// A kernel's arguments, as programs and people see them.
#pragma once

#include <string>

#include "output/value.hpp"
#include "read/arguments.hpp"

namespace kerntap::tool {

/// Two hexadecimal digits for each byte.
std::string hexadecimal(std::string_view bytes);

/// Bytes for people: "<0a1b>" if they are few, and else their start and size, "<7f454c46… 4096 B>".
std::string raw_bytes_text(std::string_view bytes);

/// The value is a number, a list of numbers, "0x…" for an address, or "local[N]" for local memory.
/// Any other is its bytes in hexadecimal, in the order they have in memory. It is null if unknown.
Value argument_value(const read::Argument& argument);

/// The argument for people: its name if that is known, and its value. A long run of bytes is cut,
/// and a pointer shows as the buffer that it points into.
std::string argument_text(const read::Argument& argument);

}  // namespace kerntap::tool
