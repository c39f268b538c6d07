// Finds a CUPTI library that suits the driver, since kerntap ships none of its own.
#pragma once

#include <string>

#include "taps/hook/loaded_object.hpp"

namespace kerntap::cuda {

bool is_cupti(const hook::LoadedObject& object);

/// The path of the first CUPTI in the process, or an empty one.
std::string loaded_cupti();

/// A dlopen handle for CUPTI, or null. The one that the program has loaded comes first, since two
/// cannot share a process. Then come KERNTAP_CUPTI, the folders of the program's other CUDA
/// libraries, the library path, and the toolkit.
void* open_cupti(int driver_version);

}  // namespace kerntap::cuda
