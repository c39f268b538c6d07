// The names of OpenCL's error codes.
#pragma once

#include <CL/cl.h>

#include <string>

namespace kerntap::opencl {

/// An error code's name in the OpenCL headers, or its number if it is a vendor's own.
std::string error_name(cl_int error);

}  // namespace kerntap::opencl
