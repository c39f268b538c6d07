// Finds out whether a program's source includes dump.cl, and whether the tap must supply that
// header.
#pragma once

#include <string>
#include <vector>

namespace kerntap::opencl {

/// Where a program's sources get dump.cl from.
enum class DumpInclude {
  kNone,     ///< They do not use it.
  kOwn,      ///< The program's options lead to a copy.
  kMissing,  ///< The tap has to supply it.
};

/// Looks through the sources, and the files that they include from the options' -I folders.
DumpInclude find_dump_include(std::vector<std::string> sources, const std::string& options);

/// The option that leads a compiler to the tap's own copy.
const std::string& dump_include_option();

}  // namespace kerntap::opencl
