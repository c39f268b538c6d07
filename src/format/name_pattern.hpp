// How a user's pattern selects the symbols and lines in a trace. The recorder and the reader must
// agree on it, and the recorder cannot demangle.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kerntap::format {

/// The text with each `\n` or `\x1b` replaced by the byte that kerntap prints in that way. Visible
/// ASCII is never printed so, and `\x2a` therefore does not become a wildcard.
inline std::string unescaped(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    unsigned char code = 0;
    const bool is_hex = text.starts_with("\\x") && text.size() >= 4 &&
                        std::from_chars(&text[2], &text[3] + 1, code, 16).ptr == &text[3] + 1;
    if (is_hex && code != 0 && (code < ' ' || code > '~')) {
      bytes += static_cast<char>(code);
      text.remove_prefix(4);
    } else if (text.starts_with("\\n")) {
      bytes += '\n';
      text.remove_prefix(2);
    } else {
      bytes += text.front();
      text.remove_prefix(1);
    }
  }
  return bytes;
}

/// Whether a shell-style pattern matches the whole text. A name always matches itself, also when it
/// is typed as kerntap prints it.
inline bool glob_matches(const std::string& pattern, const std::string& text) {
  const auto matches = [](const std::string& glob, const std::string& name) {
    return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  };
  // A backslash is printed as itself, so the text may hold what looks like an escape too.
  return pattern.find('\\') == std::string::npos ? matches(pattern, text)
                                                 : matches(unescaped(pattern), unescaped(text));
}

/// Drops the front of a mangled name through the first identifier that matches, if there is one.
inline bool skip_to_identifier(const std::string& pattern, std::string_view& mangled) {
  // Digits also stand for template values and substitutions, so each one is tried as a length.
  for (size_t at = 0; at < mangled.size(); ++at) {
    size_t length = 0;
    const auto parsed = std::from_chars(&mangled[at], mangled.data() + mangled.size(), length);
    const std::string_view rest = mangled.substr(static_cast<size_t>(parsed.ptr - mangled.data()));
    if (length > 0 && length <= rest.size() &&
        glob_matches(pattern, std::string(rest.substr(0, length)))) {
      mangled = rest.substr(length);
      return true;
    }
  }
  return false;
}

/// Whether a shell-style pattern matches the whole symbol or, in a mangled C++ name, a whole
/// identifier: `saxpy`, `blas::saxpy` and `sax*` all match `blas::saxpy<float>(int)`.
inline bool symbol_matches(std::string_view pattern, std::string_view symbol) {
  if (glob_matches(std::string(pattern), std::string(symbol))) {
    return true;
  }
  // nvcc puts the second of these before the mangled name of a static kernel.
  if (!symbol.starts_with("_Z") && !symbol.starts_with("__nv_static_")) {
    return false;
  }
  while (true) {
    const size_t separator = pattern.find("::");
    if (!skip_to_identifier(std::string(pattern.substr(0, separator)), symbol)) {
      return false;
    }
    if (separator == std::string_view::npos) {
      return true;
    }
    pattern.remove_prefix(separator + 2);
  }
}

/// Whether `FILE`, `FILE:N` or `FILE:N-M` matches a line of a file that goes by any of those
/// `paths`. The FILE is a shell-style pattern, and may leave out the outer folders.
inline bool line_matches(const std::string& pattern, std::initializer_list<std::string> paths,
                         std::optional<uint64_t> line) {
  const auto is_in_file = [&paths](std::string file) {
    file.erase(0, file.starts_with("./") ? 2 : 0);
    return std::ranges::any_of(paths, [&file](const std::string& path) {
      return glob_matches(file, path) || path.ends_with('/' + file) ||
             glob_matches("*/" + file, path);
    });
  };
  if (const size_t colon = pattern.rfind(':'); colon != std::string::npos) {
    const char* end = pattern.data() + pattern.size();
    uint64_t first = 0;
    std::from_chars_result parsed = std::from_chars(&pattern[colon + 1], end, first);
    uint64_t last = first;
    if (parsed.ec == std::errc() && *parsed.ptr == '-') {
      parsed = std::from_chars(parsed.ptr + 1, end, last);
    }
    if (parsed.ec == std::errc() && parsed.ptr == end) {
      return line && first <= *line && *line <= last && is_in_file(pattern.substr(0, colon));
    }
  }
  return is_in_file(pattern);
}

}  // namespace kerntap::format
