// Reads a program's ELF headers, to learn whether the watcher can and should be preloaded into it.
#pragma once

#include <filesystem>
#include <string>

namespace kerntap::tool {

/// What stands between a program and the library that kerntap preloads.
struct PreloadObstacle {
  std::string cause;       ///< Empty if there is no obstacle.
  bool leave_out = false;  ///< Whether the loader would complain of the library.
};

/// `program` is the file that will be run, or empty if that is not known.
PreloadObstacle find_preload_obstacle(const std::filesystem::path& library,
                                      const std::filesystem::path& program);

/// Whether the program itself is linked to one of kerntap's shared libraries.
bool links_to_kerntap(const std::filesystem::path& program);

}  // namespace kerntap::tool
