// A kernel's parameters as lines of text, such as "global real* x, where real is float".
#pragma once

#include <string>

#include "compute/opencl/parts.hpp"

namespace kerntap::compute::opencl {

/// Empty if the driver does not tell.
std::string declaration_of(cl_kernel kernel, cl_uint index);
Parameter parameter_declared(const std::string& declaration);

/// Drivers report a typedef's name but not its type. This returns source to append to the module's:
/// kernels whose required group sizes encode those types. It is empty if the module's kernels use
/// no typedef.
std::string typedef_probes(const Module& module);
void resolve_typedefs(Module& module, const Module& probed);

}  // namespace kerntap::compute::opencl
