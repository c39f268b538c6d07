// Reads the options of an OpenCL build that affect the preprocessor, such as -D and -I.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerntap::opencl {

struct BuildOptions {
  explicit BuildOptions(std::string_view options);

  /// Where included files are looked for: the current folder, and then those of -I.
  std::vector<std::string> folders = {"."};
  /// A #define or #undef line for each -D and -U, and for an option that chooses C++.
  std::string directives;
};

}  // namespace kerntap::opencl
