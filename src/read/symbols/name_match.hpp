// Which names a shell-style pattern selects.
#pragma once

#include <algorithm>
#include <ranges>
#include <string>

#include "format/name_pattern.hpp"
#include "read/catalog.hpp"

namespace kerntap::read {

/// Whether a user's pattern matches the kernel's name, or its symbol as `run --only` would. A
/// pattern that ends in `@` and a build matches only the kernels of that build.
inline bool is_named(const Kernel& kernel, const std::string& pattern) {
  const auto matches = [&kernel](const std::string& name) {
    return format::glob_matches(name, kernel.name) || format::symbol_matches(name, kernel.symbol);
  };
  const size_t at = pattern.rfind('@');
  const auto is_its_build = [&](std::string_view build) {
    return !build.empty() && (build == kernel.variant || build == kernel.build());
  };
  return matches(pattern) || (at != std::string::npos && is_its_build(pattern.substr(at + 1)) &&
                              matches(pattern.substr(0, at)));
}

/// Whether any of the patterns matches the whole text.
bool matches_any(const std::ranges::range auto& patterns, const std::string& text) {
  return std::ranges::any_of(
      patterns, [&text](const auto& pattern) { return format::glob_matches(pattern, text); });
}

}  // namespace kerntap::read
