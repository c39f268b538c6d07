#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace kerntap::read {

/// In lower case, for words that people type in any.
inline std::string folded(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

}  // namespace kerntap::read
