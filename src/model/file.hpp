// The model file, which docs/models.md describes.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/entry.hpp"

namespace kerntap::model {

std::string file_text(std::span<const Entry> entries);

/// Throws ModelError, whose message leaves the file's name to the caller.
std::vector<Entry> parse_file(std::string_view text);

}  // namespace kerntap::model
