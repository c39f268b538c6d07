// Learns the names and types of kernels' parameters from a program's source.
//
// A driver gives them only for a program that was built with -cl-kernel-arg-info. That option shows
// in the program's binaries, and NVIDIA's driver refuses some sources with it. A second build would
// double the time. So the tap reads the source itself, and the driver sees nothing of it.
//
// Where the source tests a macro that a driver may define, it is read once for each answer, and
// only what all readings agree on is kept.
#pragma once

#include <string>
#include <string_view>

#include "taps/opencl/source/declarations.hpp"
#include "taps/opencl/source/preprocessor.hpp"

namespace kerntap::opencl {

/// It has no kernels if the source is too large to read in a few hundredths of a second.
Signatures read_signatures(Compilable given);

/// The form in which signatures are kept for a program's binary, and the way back.
std::string packed(const Signatures& signatures);
Signatures unpacked(std::string_view text);

}  // namespace kerntap::opencl
