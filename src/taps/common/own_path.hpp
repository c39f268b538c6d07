// Finds the file of the tap that is calling, so that it can find the files beside it.
#pragma once

#include <dlfcn.h>

#include <string>

namespace kerntap::taps {

/// The path by which the calling tap was loaded. Each tap has its own copy of this function.
inline std::string own_path() {
  Dl_info tap{};
  return dladdr(reinterpret_cast<void*>(&own_path), &tap) != 0 ? tap.dli_fname : "";
}

inline std::string own_folder() {
  const std::string path = own_path();
  return path.substr(0, path.rfind('/'));
}

}  // namespace kerntap::taps
