// Splits OpenCL C into the preprocessor's tokens.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::opencl {

struct Token {
  std::string_view text;
  bool starts_line = false;
  bool follows_space = false;
  /// It names a macro inside that macro's own expansion, and so is never expanded.
  bool is_final = false;

  [[nodiscard]] bool is_identifier() const;
  bool operator==(std::string_view other) const { return text == other; }
};

using Tokens = std::vector<Token>;

/// Joins the lines of `source` that end in a backslash. The tokens point into it.
Tokens tokens_of(std::string& source);

/// The tokens as text, with a space where they had any.
std::string text_of(std::span<const Token> tokens);

}  // namespace kerntap::opencl
