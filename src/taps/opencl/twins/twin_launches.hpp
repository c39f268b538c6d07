// A kernel that dumps values has a twin: a second build of it, with three more arguments for the
// dump buffer. This file launches the twin in place of the program's own kernel.
#pragma once

#include <functional>

#include "taps/opencl/launches/probing.hpp"
#include "taps/opencl/twins/twins.hpp"

namespace kerntap::opencl {

/// Makes the driver's call with the kernel that it is given, and returns the status.
using ForwardKernel = std::function<cl_int(cl_kernel)>;

/// Enqueues `kernel` between the probes' hooks, or its twin if it has one. If the driver refuses
/// the twin, this enqueues `kernel` after all, so the program gets the status that it would
/// untraced.
cl_int enqueue_probed_kernel(Enqueue& enqueue, cl_kernel kernel, probes::Launch launch,
                             const ForwardKernel& forward);

/// Puts `twin` into a command buffer through `forward`. It gets no dump buffer, and dumps nothing.
cl_int record_twin(TwinKernel& twin, const ForwardKernel& forward);

}  // namespace kerntap::opencl
