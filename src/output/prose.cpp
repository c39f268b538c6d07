#include "output/prose.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "output/text.hpp"

namespace kerntap::tool {
namespace {

constexpr char kLiteralMark = '\x01';
constexpr char kStrongMark = '\x02';
constexpr size_t kNowhere = std::string_view::npos;

/// Writes printable text as code, so that it cannot become a link, a mention or markup, even in a
/// table's cell.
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

bool could_be_markup(std::string_view word) {
  // A colon inside a word may begin an address or an emoji.
  return word.find_first_of("\\`*_[]<>&|~#@$") != kNowhere ||
         (word.find(':') != kNowhere && word.find(':') + 1 < word.size()) ||
         word.find("www.") != kNowhere;
}

/// Whether a line that begins with this word would be an item of a list, or a rule.
bool could_begin_block(std::string_view word) {
  const bool is_numbered = word.size() > 1 &&
                           word.find_first_not_of("0123456789") == word.size() - 1 &&
                           (word.back() == '.' || word.back() == ')');
  return is_numbered || word.find_first_not_of("-+=") == kNowhere;
}

}  // namespace

std::string literal(std::string_view text) {
  return text.empty() ? "" : kLiteralMark + printable(text) + kLiteralMark;
}

std::string strong(std::string_view prose) {
  return kStrongMark + std::string(prose) + kStrongMark;
}

std::string plain_text(std::string prose) {
  std::erase_if(prose, [](char letter) { return letter == kLiteralMark || letter == kStrongMark; });
  return prose;
}

std::string markdown_text(std::string_view prose) {
  std::string out;
  for (; prose.starts_with(' '); prose.remove_prefix(1)) {
    out += "&nbsp;";
  }
  while (!prose.empty()) {
    const char first = prose.front();
    const size_t closing = first == kLiteralMark || first == '`' ? prose.find(first, 1) : kNowhere;
    size_t taken = 1;
    if (closing != kNowhere) {
      // Two spans of code that touch would read as one with a double backtick in it.
      out += out.ends_with('`') ? " " : "";
      out += markdown_code(plain_text(std::string(prose.substr(1, closing - 1))));
      taken = closing + 1;
    } else if (first == kStrongMark) {
      out += "**";
    } else if (first == ' ' || first == '\n' || first == kLiteralMark) {
      out += ' ';
    } else {
      const std::string_view word = prose.substr(0, prose.find_first_of(" \n\x01\x02"));
      taken = word.size();
      const bool is_code =
          could_be_markup(word) || (out.empty() && word != "-" && could_begin_block(word));
      out += is_code && out.ends_with('`') ? " " : "";
      out += is_code ? markdown_code(word) : std::string(word);
    }
    prose.remove_prefix(taken);
  }
  return out;
}

std::string markdown_block(std::string_view lines) {
  std::string fence = "```";
  while (lines.find(fence) != kNowhere) {
    fence += fence;
  }
  return fence + "text\n" + std::string(lines) + (lines.ends_with('\n') ? "" : "\n") + fence + '\n';
}

}  // namespace kerntap::tool
