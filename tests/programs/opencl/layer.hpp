#pragma once

#include <CL/cl_icd.h>

namespace test {

/// What a small OpenCL layer defines; layer.cpp has the entry points. It takes the next table and
/// returns the layer's own.
const cl_icd_dispatch* start_layer(const cl_icd_dispatch* target);

}  // namespace test
