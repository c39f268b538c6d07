// Hashes the images of device code that the driver loads: cubins, fatbins and PTX.
#pragma once

#include <cstdint>

namespace kerntap::cuda {

/// Returns the hash of an image in memory, which the driver must have accepted. It is 0 for code
/// that nvcc compiled into the program or a library. There the symbol already names the code, and
/// one template kernel is often part of many images.
uint64_t hash_of_image(const void* image);

/// Returns the hash of an image in a file, or 0 if that cannot be read.
uint64_t hash_of_image_file(const char* path);

}  // namespace kerntap::cuda
