#include "output/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <ranges>

namespace kerntap::tool {
namespace {

struct Character {
  std::string_view bytes;
  utf8proc_int32_t code = -1;  ///< Negative for a byte that is not UTF-8.

  [[nodiscard]] size_t width() const { return static_cast<size_t>(utf8proc_charwidth(code)); }
};

Character take_character(std::string_view& text) {
  Character character;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                     static_cast<utf8proc_ssize_t>(text.size()), &character.code);
  character.bytes = text.substr(0, size > 0 ? static_cast<size_t>(size) : 1);
  text.remove_prefix(character.bytes.size());
  return character;
}

bool is_visible(const Character& character) {
  const utf8proc_category_t category = utf8proc_category(character.code);
  return character.code >= 0 && category != UTF8PROC_CATEGORY_CC &&
         category != UTF8PROC_CATEGORY_CF && category != UTF8PROC_CATEGORY_ZL &&
         category != UTF8PROC_CATEGORY_ZP;
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

/// Keeps `tail` columns of the end, and as much of the front as then fits.
std::string cut(std::string_view text, size_t width, size_t tail) {
  const size_t full_width = display_width(text);
  if (full_width <= width) {
    return std::string(text);
  }
  const size_t room = std::max<size_t>(width, 1) - 1;
  std::string front;
  std::string back;
  for (size_t column = 0; !text.empty();) {
    const Character character = take_character(text);
    if (column + character.width() <= room - tail) {
      front += character.bytes;
    } else if (column >= full_width - tail) {
      back += character.bytes;
    }
    column += character.width();
  }
  return front + "…" + back;
}

/// A command in backticks counts as one word, if it fits on an indented line.
std::string_view first_word(std::string_view text, size_t width) {
  const size_t closing = text.starts_with('`') ? text.substr(0, width).find('`', 1) : 0;
  const std::string_view command = text.substr(0, text.find(' ', closing));
  const bool is_kept = closing != std::string_view::npos && display_width(command) + 2 <= width;
  return is_kept ? command : text.substr(0, text.find(' '));
}

}  // namespace

std::string printable(std::string_view text, std::string_view keep) {
  if (is_plain_ascii(text)) {
    return std::string(text);
  }
  std::string out;
  while (!text.empty()) {
    const Character character = take_character(text);
    if (is_visible(character) || keep.find(character.bytes) != std::string_view::npos) {
      out += character.bytes;
    } else if (character.bytes == "\n") {
      out += "\\n";
    } else {
      for (const char byte : character.bytes) {
        out += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
      }
    }
  }
  return out;
}

size_t display_width(std::string_view text) {
  if (is_plain_ascii(text)) {
    return text.size();
  }
  size_t width = 0;
  while (!text.empty()) {
    width += take_character(text).width();
  }
  return width;
}

std::string elide(std::string_view text, size_t width) {
  return cut(text, width, width > 0 ? (width - 1) / 2 : 0);
}

std::string elide_end(std::string_view text, size_t width) {
  return cut(text, width, 0);
}

std::string wrap(std::string_view text, size_t width) {
  std::string out;
  for (size_t column = 0; !text.empty();) {
    const std::string_view word = first_word(text, width);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (column > 0) {
      const bool fits = column + 1 + display_width(word) <= width;
      out += fits ? " " : "\n  ";
      column = fits ? column + 1 : 2;
    }
    out += word;
    column += display_width(word);
  }
  return out + '\n';
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string_view::npos) {
    return std::string(word);
  }
  return "'" + boost::replace_all_copy(std::string(word), "'", R"('\'')") + "'";
}

std::string command_line(std::span<const std::string> words) {
  return fmt::to_string(fmt::join(words | std::views::transform(shell_quote), " "));
}

}  // namespace kerntap::tool
