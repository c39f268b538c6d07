#pragma once

#include <string>

#include "output/value.hpp"

namespace kerntap::tool {

/// Appends `value` on one line, in ASCII. Invalid UTF-8 becomes U+FFFD, and numbers that JSON
/// lacks become "nan", "inf" and "-inf".
void append_json(std::string& out, const Value& value);

/// A record with a line for each field and for each item of its lists.
std::string json_document(const Record& record);

}  // namespace kerntap::tool
