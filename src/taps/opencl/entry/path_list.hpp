// Reads OPENCL_LAYERS and OCL_ICD_FILENAMES, even after a loader has cut them up.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::opencl {

/// A loader's colon-separated variable. Some loaders split theirs in place, which leaves only the
/// first entry for this library and for child processes to see. `kerntap run` keeps a copy.
struct PathList {
  PathList(const char* variable, const char* copy_variable) {
    const char* current = std::getenv(variable);
    const char* copy = std::getenv(copy_variable);
    was_split = current != nullptr && copy != nullptr &&
                std::string_view(copy).starts_with(std::string(current) + ':');
    const char* whole = was_split ? copy : current;
    for (std::string_view rest = whole != nullptr ? whole : ""; !rest.empty();) {
      entries.emplace_back(rest.substr(0, rest.find(':')));
      rest.remove_prefix(std::min(entries.back().size() + 1, rest.size()));
    }
  }

  std::vector<std::string> entries;
  bool was_split;
};

}  // namespace kerntap::opencl
