// Finds out, without callbacks, how far a queue has come in light mode.
//
// Once a program has set a single callback, NVIDIA's driver takes half as long again for every
// launch. So light mode's markers get none, but are asked for their status: at the next marker, at
// the program's waits, and by a thread, since the program may wait for ever.
//
// A device that runs on the host keeps the callbacks. A kernel's crash ends the process there, and
// leaves no time to ask.
#pragma once

#include "taps/opencl/device.hpp"

namespace kerntap::opencl {

/// Whether the markers of that device are polled. It starts the thread if need be.
bool polls_markers_of(const Device& device);

}  // namespace kerntap::opencl
