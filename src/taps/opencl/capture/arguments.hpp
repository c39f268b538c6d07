// Turns the arguments of an OpenCL kernel into those of a capture, and lists the memory of the
// buffers and images among them.
#pragma once

#include <vector>

#include "taps/opencl/capture/object_memory.hpp"
#include "taps/opencl/code/arguments.hpp"

namespace kerntap::opencl {

/// Adds the arguments and the first regions to `start`, and returns the source of each region.
/// Arguments that overlap in one buffer share a region. Throws probes::Refused.
std::vector<ObjectMemory::Source> add_arguments(const Dispatch& next, const Arguments& arguments,
                                                const probes::AddressMap& map,
                                                capture::Start& start);

}  // namespace kerntap::opencl
