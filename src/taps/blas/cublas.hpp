// Works out the sizes, types and flops of a cuBLAS call, which describe the kernels that it
// launches.
#pragma once

#include "kerntap/trace.h"
#include "taps/blas/slots.hpp"
#include "taps/common/fact_list.hpp"

namespace kerntap::blas {

/// What a call of cuBLAS or cuBLASLt computes. It adds the transposes, types and batch to `facts`.
kerntap_facts describe_cublas(const Slot& slot, const Arguments& given, taps::FactList& facts);

/// Null for success.
const char* cublas_error(int status);

}  // namespace kerntap::blas
