// A program that caches its binaries builds no source in its next run. So what the tap knows about
// a binary is kept in the user's cache folder, under a hash of that binary.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kerntap::opencl {

/// What an entry of the cache holds.
enum class CacheEntry : uint8_t {
  kTwinBinary,  ///< The binary of the program's twin.
  kCodeHash,    ///< The hash of the code that the binary was built from.
  kSignatures,  ///< The parameters of its kernels, as that code's source declares them.
};

void save_for_binary(std::string_view binary, CacheEntry kind, std::string_view contents);

/// Returns an empty string if there is no such entry, or if it is damaged.
std::string load_for_binary(std::string_view binary, CacheEntry kind);

}  // namespace kerntap::opencl
