// Users' text, made safe for a terminal.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace kerntap::tool {

/// `text` with control characters, invisible ones and invalid UTF-8 spelled as \n or \x1b. The
/// characters in `keep` are left as they are.
std::string printable(std::string_view text, std::string_view keep = "");

/// How many columns of a terminal the printable text takes.
size_t display_width(std::string_view text);

/// Cuts printable text to at most `width` columns. The first function removes its middle, and the
/// second its end.
std::string elide(std::string_view text, size_t width);
std::string elide_end(std::string_view text, size_t width);

/// `text` broken at spaces into lines of at most `width` columns. A longer word stays whole, and so
/// does a command in backticks that fits a line.
std::string wrap(std::string_view text, size_t width);

/// `word`, quoted if a POSIX shell would take it for anything but itself.
std::string shell_quote(std::string_view word);

/// The words as they would be typed into a shell.
std::string command_line(std::span<const std::string> words);

}  // namespace kerntap::tool
