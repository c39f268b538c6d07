// Takes the unused stretches out of a framework's pool.
//
// JAX and TensorFlow take most of a device as one allocation, and a launch uses little of that. The
// rest is zeros before the launch and after it. Without those stretches, a replay needs little of
// the device, and has few bytes to restore, compare and export.
#pragma once

#include "read/captures/capture.hpp"

namespace kerntap::read {

/// Divides each very large region of a sound capture into the parts around its data and its
/// arguments' pointers, and lists the stretches between them as the capture's voids. The first part
/// keeps the region's index.
void cut_out_voids(Capture& capture);

}  // namespace kerntap::read
