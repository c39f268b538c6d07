#pragma once

#include <string>
#include <string_view>

namespace kerntap::tool {

/// Printable text as code, which stays text in a table's cell: no link, mention or markup.
std::string markdown_code(std::string_view text);

}  // namespace kerntap::tool
