// The choices that a user makes about how a result looks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace kerntap::tool {

enum class Format : uint8_t { kTable, kCsv, kJson, kJsonLines, kMarkdown, kHtml };

/// The other formats are for programs: they have keys instead of titles, and exact numbers.
inline bool is_for_people(Format format) {
  return format == Format::kTable || format == Format::kMarkdown;
}

/// How kernels are named.
enum class Names : uint8_t {
  kDefault,  ///< Short in a table, and full elsewhere.
  kFull,
  kMangled,
};

struct Style {
  Format format = Format::kTable;
  Names names = Names::kDefault;
  size_t width = 120;  ///< The number of characters in a line of the terminal.
};

/// Takes a printer's output, piece by piece.
using Sink = std::function<void(std::string_view)>;

}  // namespace kerntap::tool
