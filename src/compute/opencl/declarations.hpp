// A kernel's parameters as lines of text, such as "global real* x, where real is float".
#pragma once

#include <string>

#include "compute/opencl/parts.hpp"

namespace kerntap::compute::opencl {

/// Empty if the driver does not tell.
std::string declaration_of(cl_kernel kernel, cl_uint index);
Parameter parameter_declared(const std::string& declaration);

/// Drivers name a typedef without its meaning. For those of a module, this is source to append to
/// the module's: kernels whose required group sizes tell the meanings. Empty if there are none.
std::string typedef_probes(const Module& module);
void resolve_typedefs(Module& module, const Module& probed);

}  // namespace kerntap::compute::opencl
