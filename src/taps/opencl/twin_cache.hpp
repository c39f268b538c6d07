// A program that caches its binaries builds no source in its next run. So the binaries of its twin
// are kept in the user's cache folder, under a hash of the ones that the program was given.
#pragma once

#include <string>
#include <string_view>

namespace kerntap::opencl {

void save_twin_binary(std::string_view own, std::string_view twins);

/// Empty if there is none.
std::string load_twin_binary(std::string_view own);

}  // namespace kerntap::opencl
