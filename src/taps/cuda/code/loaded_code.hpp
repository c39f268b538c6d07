// Tells which image of code a kernel's handle came from, so that kernels which share a name stay
// apart.
//
// An image is hashed when the driver loads it as a module or a library. The hash then passes to
// each handle that the program obtains from one that has it: from a library to its kernels and
// modules, and from those to functions. Names play no part, and the driver is asked nothing.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "taps/cuda/api.hpp"
#include "taps/cuda/code/triton_signature.hpp"

namespace kerntap::cuda {

/// What is known of an image. The first two are KERNTAP_FACT_CODE and KERNTAP_FACT_BUILD_NS.
struct Code {
  uint64_t hash = 0;                              ///< 0 if the code was compiled ahead of time.
  int64_t build_ns = 0;                           ///< 0 unless kerntap's own runtime built it.
  std::shared_ptr<const TritonSignature> triton;  ///< Null unless Triton's cache has the image.
  /// The image's number in the process. An image without a hash is known only to a process that
  /// captures launches.
  uint64_t image = 0;
};

/// The handle is a CUfunction or a CUkernel.
Code code_of(const void* handle);

/// The name by which the program looked a kernel up. It is kept only if the driver cannot be asked
/// for names, as before CUDA 12.3. Otherwise it is empty.
std::string looked_up_name(const void* handle);

/// Call it when a context is destroyed, which unloads its modules.
void forget_code_in(CUcontext context);

}  // namespace kerntap::cuda
