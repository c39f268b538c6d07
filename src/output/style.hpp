#pragma once

#include <cstddef>
#include <cstdint>

namespace kerntap::tool {

enum class Format : uint8_t { kTable, kCsv, kJson, kJsonLines, kMarkdown, kHtml };

enum class Names : uint8_t {
  kDefault,  ///< Short in a table, and full elsewhere.
  kFull,
  kMangled,
};

/// How a result is to look.
struct Style {
  Format format = Format::kTable;
  Names names = Names::kDefault;
  size_t width = 120;  ///< Of the terminal.
};

}  // namespace kerntap::tool
