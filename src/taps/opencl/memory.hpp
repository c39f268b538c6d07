// What the rest of the tap needs from its knowledge of the program's memory.
#pragma once

#include "taps/opencl/address_ranges.hpp"

namespace kerntap::opencl {

/// The program's shared virtual memory, and its unified shared memory other than the host's.
AddressRanges& shared_memory();

}  // namespace kerntap::opencl
