// Lists files by a wildcard pattern, without C++ streams or std::filesystem.
#pragma once

#include <glob.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::taps {

/// The paths that `pattern` matches in `folder`, whose own name is no pattern. `flags` are glob's.
inline std::vector<std::string> matching_paths(std::string_view folder, std::string_view pattern,
                                               int flags = 0) {
  std::string whole;
  for (const char letter : folder) {
    whole += letter == '/' ? std::string("/") : std::string{'\\', letter};
  }
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(whole.append("/").append(pattern).c_str(), flags, nullptr, &found) != 0) {
    return {};
  }
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

}  // namespace kerntap::taps
