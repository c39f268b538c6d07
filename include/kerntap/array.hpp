// Lazy arrays whose expressions run as fused kernels, on the CPU, CUDA and OpenCL. Link with
// kerntap::compute. docs/arrays.md is the manual.
//
//   kerntap::Array a = kerntap::Array::from(host_vector);
//   kerntap::Array y = kerntap::tanh(a * a + 1.0F);   // nothing has run yet
//   float total = kerntap::sum(y).item<float>();      // fused with the line above
//
// Shapes, broadcasting and type promotion follow NumPy 2. Errors are ComputeErrors.
#pragma once

#include "kerntap/array/array.hpp"
#include "kerntap/array/fusion.hpp"
#include "kerntap/array/operations.hpp"
#include "kerntap/compute.hpp"
