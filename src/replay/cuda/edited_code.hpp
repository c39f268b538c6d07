// Turns the file that a user gives to `--code` into a kernel.
#pragma once

#include <string>

#include "replay/cuda/driver.hpp"
#include "replay/device.hpp"

namespace kerntap::replay::cuda {

/// Returns an image that the driver can load. Source is compiled by nvcc, which also takes a file
/// with host code in it. On a machine without nvcc, NVRTC compiles it.
std::string image_of_edit(const Edit& edit, int capability);

/// Finds the kernel that stands for the captured one, and checks that it takes the same arguments.
CUfunction find_edited_kernel(CUmodule module, const Job& job);

}  // namespace kerntap::replay::cuda
