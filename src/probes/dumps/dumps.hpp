// The probes that give a buffer to the kernels that dump values, and copy those into the trace.
//
// A program asks for them by including dump.cuh or dump.cl in a kernel, so a tap turns one on when
// it first meets such a kernel. They differ in how a kernel finds its buffer and learns its launch.
#pragma once

#include <string>

#include "record/recorder.h"

namespace kerntap::probes {

/// For kernels that have a Launch::dump_port, as on CUDA. See ticket_buffer.hpp.
void turn_on_ticket_dumps();

/// For kernels that take the buffer and their launch's id as arguments, as on OpenCL. See
/// argument_buffer.hpp.
void turn_on_argument_dumps();

/// Writes why a kernel's dumps are missing, unless that is the cause that it wrote last.
void note_missing_dumps(kerntap_backend backend, const std::string& cause);

}  // namespace kerntap::probes
