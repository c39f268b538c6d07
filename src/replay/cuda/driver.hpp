// The driver functions that a replay needs beside those of the kernel runtime.
#pragma once

#include <string>

#include "compute/cuda/api.hpp"
#include "compute/library.hpp"
#include "replay/request.hpp"

namespace kerntap::replay::cuda {

using compute::cuda::api;

#define KERNTAP_REPLAY_CUDA_FUNCTIONS(X) \
  X(cuCtxGetLimit)                       \
  X(cuCtxSetLimit)                       \
  X(cuLaunchHostFunc)                    \
  X(cuLaunchKernelEx)                    \
  X(cuMemAddressFree)                    \
  X(cuMemAddressReserve)                 \
  X(cuMemCreate)                         \
  X(cuMemGetAllocationGranularity)       \
  X(cuMemMap)                            \
  X(cuMemRelease)                        \
  X(cuMemSetAccess)                      \
  X(cuMemUnmap)                          \
  X(cuMemcpyDtoH_v2)                     \
  X(cuMemcpyHtoD_v2)                     \
  X(cuModuleGetGlobal_v2)

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
struct MoreFunctions {
#define KERNTAP_MEMBER(name) decltype(&::name) name = nullptr;
  KERNTAP_REPLAY_CUDA_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

/// Call `api` first, which starts the driver.
inline const MoreFunctions& more() {
  static const MoreFunctions loaded = [] {
    MoreFunctions all;
    const compute::Library driver("libcuda.so.1");
#define KERNTAP_LOAD(name) driver.load(all.name, #name);
    KERNTAP_REPLAY_CUDA_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
    return all;
  }();
  return loaded;
}

/// Throws ReplayError with what was being done, such as "loading its code".
inline void require(CUresult result, const std::string& activity) {
  if (result != CUDA_SUCCESS) {
    throw ReplayError(activity + " gave " + compute::cuda::result_text(result));
  }
}

}  // namespace kerntap::replay::cuda
