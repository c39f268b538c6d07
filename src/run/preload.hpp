#pragma once

#include <filesystem>
#include <string>

namespace kerntap::tool {

/// What stands between a program and the library that kerntap preloads for the BLAS tap.
struct PreloadObstacle {
  std::string cause;       ///< Empty if nothing does.
  bool leave_out = false;  ///< Whether the loader would complain of the library.
};

/// `program` is the file that will be run, or empty if that is not known.
PreloadObstacle find_preload_obstacle(const std::filesystem::path& library,
                                      const std::filesystem::path& program);

}  // namespace kerntap::tool
