// PyOpenCL keeps each binary in a folder with its source. So the tap can learn the parameters of a
// cached program even if no traced run has built it.
#pragma once

#include <string>
#include <string_view>

namespace kerntap::opencl {

/// Call it once, when the tap starts.
void watch_pyopencl_cache();

/// The source of a binary that PyOpenCL has just read from its cache. It is empty for any other.
std::string pyopencl_source_of(std::string_view binary);

}  // namespace kerntap::opencl
