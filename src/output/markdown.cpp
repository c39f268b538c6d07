#include "output/markdown.hpp"

#include <fmt/core.h>

#include <cctype>

namespace kerntap::tool {

std::string markdown_code(std::string_view text) {
  if (text.find_first_of("`|\\") == std::string_view::npos) {
    return text.empty() ? "" : fmt::format("`{}`", text);
  }
  // Renderers disagree on those three between backticks, but not on entities.
  std::string out = "<code>";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    out += std::ispunct(code) != 0 ? fmt::format("&#{};", code) : std::string(1, letter);
  }
  return out + "</code>";
}

}  // namespace kerntap::tool
