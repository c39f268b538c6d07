// The driver functions that the runtime calls, listed once and loaded at run time.
#pragma once

#include <cuda.h>

#include <atomic>
#include <string>

#include "kerntap/compute/error.hpp"

namespace kerntap::compute::cuda {

// They are listed by their exported names and signatures, which are the same whichever toolkit
// builds this.
#define KERNTAP_CUDA_FUNCTIONS(X)                                                               \
  X(init, "cuInit", unsigned)                                                                   \
  X(driver_version, "cuDriverGetVersion", int*)                                                 \
  X(error_name, "cuGetErrorName", CUresult, const char**)                                       \
  X(device_count, "cuDeviceGetCount", int*)                                                     \
  X(device, "cuDeviceGet", CUdevice*, int)                                                      \
  X(device_name, "cuDeviceGetName", char*, int, CUdevice)                                       \
  X(device_bytes, "cuDeviceTotalMem_v2", size_t*, CUdevice)                                     \
  X(device_attribute, "cuDeviceGetAttribute", int*, CUdevice_attribute, CUdevice)               \
  X(primary_context, "cuDevicePrimaryCtxRetain", CUcontext*, CUdevice)                          \
  X(current_context, "cuCtxGetCurrent", CUcontext*)                                             \
  X(set_context, "cuCtxSetCurrent", CUcontext)                                                  \
  X(synchronize, "cuCtxSynchronize", )                                                          \
  X(allocate, "cuMemAlloc_v2", CUdeviceptr*, size_t)                                            \
  X(free, "cuMemFree_v2", CUdeviceptr)                                                          \
  X(register_host, "cuMemHostRegister_v2", void*, size_t, unsigned)                             \
  X(unregister_host, "cuMemHostUnregister", void*)                                              \
  X(pointer_attribute, "cuPointerGetAttribute", void*, CUpointer_attribute, CUdeviceptr)        \
  X(write, "cuMemcpyHtoDAsync_v2", CUdeviceptr, const void*, size_t, CUstream)                  \
  X(read, "cuMemcpyDtoHAsync_v2", void*, CUdeviceptr, size_t, CUstream)                         \
  X(copy, "cuMemcpyAsync", CUdeviceptr, CUdeviceptr, size_t, CUstream)                          \
  X(fill_8, "cuMemsetD8Async", CUdeviceptr, unsigned char, size_t, CUstream)                    \
  X(fill_16, "cuMemsetD16Async", CUdeviceptr, unsigned short, size_t, CUstream)                 \
  X(fill_32, "cuMemsetD32Async", CUdeviceptr, unsigned, size_t, CUstream)                       \
  X(fill_rows, "cuMemsetD2D32Async", CUdeviceptr, size_t, unsigned, size_t, size_t, CUstream)   \
  X(create_stream, "cuStreamCreate", CUstream*, unsigned)                                       \
  X(destroy_stream, "cuStreamDestroy_v2", CUstream)                                             \
  X(stream_wait, "cuStreamWaitEvent", CUstream, CUevent, unsigned)                              \
  X(create_event, "cuEventCreate", CUevent*, unsigned)                                          \
  X(destroy_event, "cuEventDestroy_v2", CUevent)                                                \
  X(record, "cuEventRecord", CUevent, CUstream)                                                 \
  X(query, "cuEventQuery", CUevent)                                                             \
  X(event_wait, "cuEventSynchronize", CUevent)                                                  \
  X(elapsed_ms, "cuEventElapsedTime", float*, CUevent, CUevent)                                 \
  X(load_module, "cuModuleLoadData", CUmodule*, const void*)                                    \
  X(unload_module, "cuModuleUnload", CUmodule)                                                  \
  X(function_count, "cuModuleGetFunctionCount", unsigned*, CUmodule)                            \
  X(functions, "cuModuleEnumerateFunctions", CUfunction*, unsigned, CUmodule)                   \
  X(function, "cuModuleGetFunction", CUfunction*, CUmodule, const char*)                        \
  X(function_name, "cuFuncGetName", const char**, CUfunction)                                   \
  X(parameter, "cuFuncGetParamInfo", CUfunction, size_t, size_t*, size_t*)                      \
  X(function_attribute, "cuFuncGetAttribute", int*, CUfunction_attribute, CUfunction)           \
  X(set_function_attribute, "cuFuncSetAttribute", CUfunction, CUfunction_attribute, int)        \
  X(best_block, "cuOccupancyMaxPotentialBlockSize", int*, int*, CUfunction, CUoccupancyB2DSize, \
    size_t, int)                                                                                \
  X(launch, "cuLaunchKernel", CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,     \
    unsigned, unsigned, CUstream, void**, void**)

// NOLINTBEGIN(bugprone-macro-parentheses)
struct Api {
#define KERNTAP_MEMBER(name, symbol, ...) CUresult (*name)(__VA_ARGS__) = nullptr;
  KERNTAP_CUDA_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses)

/// Loads and starts the driver. Throws Unavailable.
const Api& api();

std::string result_text(CUresult result);

inline void check(CUresult result) {
  if (result != CUDA_SUCCESS) [[unlikely]] {
    throw ComputeError("the driver answered " + result_text(result));
  }
}

size_t attribute_of(CUdevice device, CUdevice_attribute which);

/// The device's compute capability as one number, such as 90.
int capability_of(CUdevice device);

/// Makes a context current for a scope.
class Current {
 public:
  /// The first device's. A thread that had none keeps it, since CUDA's runtime would choose it too.
  static inline std::atomic<CUcontext> usual = nullptr;

  // NOLINTNEXTLINE(bugprone-exception-escape): where there is a context, the driver has started.
  explicit Current(CUcontext context) noexcept : cu_(api()) {
    cu_.current_context(&before_);
    if (before_ != context) {
      cu_.set_context(context);
      restores_ = before_ != nullptr || context != usual;
    }
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (restores_) {
      cu_.set_context(before_);
    }
  }

 private:
  const Api& cu_;
  CUcontext before_ = nullptr;
  bool restores_ = false;
};

}  // namespace kerntap::compute::cuda
