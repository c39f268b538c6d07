// Which names a shell-style pattern selects.
#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "format/name_pattern.hpp"
#include "read/catalog.hpp"

namespace kerntap::read {

/// Whether a user's pattern matches its name, or its symbol as `run --only` would.
inline bool is_named(const Kernel& kernel, const std::string& pattern) {
  return format::glob_matches(pattern, kernel.name) ||
         format::symbol_matches(pattern, kernel.symbol);
}

/// Whether any of the patterns matches the whole text.
inline bool matches_any(std::span<const char* const> patterns, const std::string& text) {
  return std::ranges::any_of(
      patterns, [&text](const char* pattern) { return format::glob_matches(pattern, text); });
}

}  // namespace kerntap::read
