#pragma once

#include <string>

#include "output/value.hpp"

namespace kerntap::tool {

/// Appends `value` on one line, in ASCII. Invalid UTF-8 becomes U+FFFD, and numbers that JSON
/// lacks become "nan", "inf" and "-inf".
void append_json(std::string& out, const Value& value);

/// The same, as a text of its own.
std::string json_text(const Value& value);

}  // namespace kerntap::tool
