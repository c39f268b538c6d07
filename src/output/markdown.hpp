#pragma once

#include <string>
#include <string_view>

namespace kerntap::tool {

/// Writes printable text as code, so that it cannot become a link, a mention or markup, even in a
/// table's cell.
std::string markdown_code(std::string_view text);

}  // namespace kerntap::tool
