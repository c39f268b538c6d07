#include "taps/opencl/source/tokens.hpp"

#include <algorithm>
#include <array>

namespace kerntap::opencl {
namespace {

/// The other operators of several letters mean nothing to a preprocessor or in a declaration.
constexpr auto kLongOperators =
    std::to_array<std::string_view>({"...", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"});

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '$' || static_cast<unsigned char>(letter) >= 0x80;
}

void join_lines(std::string& source) {
  // A compiler also ends a line at a lone carriage return.
  for (size_t at = source.find('\r'); at != std::string::npos; at = source.find('\r', at + 1)) {
    source[at] = source[at + 1] == '\n' ? ' ' : '\n';
  }
  std::string joined;
  size_t from = source.starts_with("\xef\xbb\xbf") ? 3 : 0;
  for (size_t at = source.find('\\'); at != std::string::npos; at = source.find('\\', at + 1)) {
    const size_t end = source.find_first_not_of(" \t", at + 1);
    if (end != std::string::npos && source[end] == '\n') {
      joined.append(source, from, at - from);
      from = end + 1;
    }
  }
  if (from > 0) {
    source = std::move(joined.append(source, from));
  }
}

/// The length of the comment or white space that `text` begins with, or 0.
size_t blank_length(std::string_view text) {
  if (text.starts_with("//")) {
    return std::min(text.find('\n'), text.size());
  }
  if (text.starts_with("/*")) {
    return std::min(text.find("*/", 2), text.size() - 2) + 2;
  }
  return static_cast<unsigned char>(text.front()) <= ' ' ? 1 : 0;
}

size_t token_length(std::string_view text) {
  const char first = text.front();
  if (is_word_letter(first)) {
    return static_cast<size_t>(std::ranges::find_if_not(text, is_word_letter) - text.begin());
  }
  if (first == '"' || first == '\'') {
    size_t end = 1;
    while (end < text.size() && text[end] != first && text[end] != '\n') {
      end += text[end] == '\\' ? 2U : 1U;
    }
    // Text that #if leaves out may have a lone apostrophe.
    return end < text.size() && text[end] == first ? end + 1 : 1;
  }
  const auto* found = std::ranges::find_if(kLongOperators, [=](std::string_view name) {
    return name.front() == first && text.starts_with(name);
  });
  return found != kLongOperators.end() ? found->size() : 1;
}

}  // namespace

bool Token::is_identifier() const {
  return !text.empty() && is_word_letter(text.front()) && !is_digit(text.front());
}

Tokens tokens_of(std::string& source) {
  join_lines(source);
  Tokens tokens;
  Token next{.starts_line = true};
  for (std::string_view rest = source; !rest.empty();) {
    if (const size_t blank = blank_length(rest); blank > 0) {
      next.starts_line = next.starts_line || rest.front() == '\n';
      next.follows_space = true;
      rest.remove_prefix(blank);
    } else {
      next.text = rest.substr(0, token_length(rest));
      rest.remove_prefix(next.text.size());
      tokens.push_back(next);
      next = {};
    }
  }
  return tokens;
}

std::string text_of(std::span<const Token> tokens) {
  std::string text;
  for (const Token& token : tokens) {
    text.append(token.follows_space && !text.empty() ? " " : "").append(token.text);
  }
  return text;
}

}  // namespace kerntap::opencl
