// Programs that generate their kernels, such as Triton, tinygrad and VkFFT, give one name to many
// different kernels. Each of those is a variant of the name, and gets rows of its own.
#pragma once

namespace kerntap::read {

class Trace;

/// Sets `Kernel::variant` throughout the trace.
void name_variants(const Trace& trace);

}  // namespace kerntap::read
