// A kernel's arguments, as programs and people see them.
#pragma once

#include <string>

#include "output/value.hpp"
#include "read/arguments.hpp"

namespace kerntap::tool {

/// Two hexadecimal digits for each byte.
std::string hexadecimal(std::string_view bytes);

/// Bytes for people, in the order that they have in memory: "<bytes 0a 1b>" if they are few, and
/// else their start and size, "<bytes 7f 45 4c 46 02 01 01 00… 4096 B>".
std::string raw_bytes_text(std::string_view bytes);

/// The value is a number, a list of numbers, "0x…" for an address, or "local[N]" for local memory.
/// Any other is all its bytes, as in "bytes:2a 00 00 00", which nothing reads as a number. It is
/// null if unknown.
Value argument_value(const read::Argument& argument);

/// The argument for people: its name if that is known, and its value. A long run of bytes is cut,
/// and a pointer shows as the buffer that it points into. Four or eight bytes of unknown type come
/// with their likeliest reading: "<bytes e8 03 00 00, 1000 if int>".
std::string argument_text(const read::Argument& argument);

}  // namespace kerntap::tool
