// The CUPTI and driver functions that the tap calls, listed once and loaded at run time.
#pragma once

#include <cuda.h>
#include <cupti.h>

#include <cstddef>
#include <string>

#include "taps/hook/loaded_object.hpp"

namespace kerntap::cuda {

#define KERNTAP_CUPTI_FUNCTIONS(X)     \
  X(cuptiActivityDisable)              \
  X(cuptiActivityEnable)               \
  X(cuptiActivityFlushAll)             \
  X(cuptiActivityGetNextRecord)        \
  X(cuptiActivityGetNumDroppedRecords) \
  X(cuptiActivityRegisterCallbacks)    \
  X(cuptiActivitySetAttribute)         \
  X(cuptiEnableCallback)               \
  X(cuptiGetCallbackName)              \
  X(cuptiGetGraphNodeId)               \
  X(cuptiGetResultString)              \
  X(cuptiGetStreamIdEx)                \
  X(cuptiGetTimestamp)                 \
  X(cuptiSubscribe)                    \
  X(cuptiUnsubscribe)

// The names are the driver's exported ones, which the macros of cuda.h would change, and the
// signatures are spelled out because the headers of CUDA 12.0 lack some.
#define KERNTAP_DRIVER_FUNCTIONS(X)                                                               \
  X(address_range, "cuMemGetAddressRange_v2", CUdeviceptr*, size_t*, CUdeviceptr)                 \
  X(device_address, "cuMemHostGetDevicePointer_v2", CUdeviceptr*, void*, unsigned)                \
  X(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode", CUstreamCaptureMode*)             \
  X(register_host, "cuMemHostRegister_v2", void*, size_t, unsigned)                               \
  X(current_context, "cuCtxGetCurrent", CUcontext*)                                               \
  X(push_context, "cuCtxPushCurrent_v2", CUcontext)                                               \
  X(pop_context, "cuCtxPopCurrent_v2", CUcontext*)                                                \
  X(context_device, "cuCtxGetDevice", CUdevice*)                                                  \
  X(context_id, "cuCtxGetId", CUcontext, unsigned long long*)                                     \
  X(primary_state, "cuDevicePrimaryCtxGetState", CUdevice, unsigned*, int*)                       \
  X(retain_primary, "cuDevicePrimaryCtxRetain", CUcontext*, CUdevice)                             \
  X(release_primary, "cuDevicePrimaryCtxRelease_v2", CUdevice)                                    \
  X(version, "cuDriverGetVersion", int*)                                                          \
  X(capture_info, "cuStreamGetCaptureInfo_v2", CUstream, CUstreamCaptureStatus*, cuuint64_t*,     \
    CUgraph*, const CUgraphNode**, size_t*)                                                       \
  X(capture_info_with_data, "cuStreamGetCaptureInfo_v3", CUstream, CUstreamCaptureStatus*,        \
    cuuint64_t*, CUgraph*, const CUgraphNode**, const void**, size_t*)                            \
  X(stream_id, "cuStreamGetId", CUstream, unsigned long long*)                                    \
  X(stream_context, "cuStreamGetCtx", CUstream, CUcontext*)                                       \
  X(write_value, "cuStreamWriteValue32_v2", CUstream, CUdeviceptr, cuuint32_t, unsigned)          \
  X(write_wide_value, "cuStreamWriteValue64_v2", CUstream, CUdeviceptr, cuuint64_t, unsigned)     \
  X(allocate, "cuMemAlloc_v2", CUdeviceptr*, size_t)                                              \
  X(pointer_attribute, "cuPointerGetAttribute", void*, CUpointer_attribute, CUdeviceptr)          \
  X(pointer_attributes, "cuPointerGetAttributes", unsigned, CUpointer_attribute*, void**,         \
    CUdeviceptr)                                                                                  \
  X(kernel_function, "cuKernelGetFunction", const void**, const void*)                            \
  X(function_module, "cuFuncGetModule", CUmodule*, const void*)                                   \
  X(module_global, "cuModuleGetGlobal_v2", CUdeviceptr*, size_t*, CUmodule, const char*)          \
  X(child_graph, "cuGraphChildGraphNodeGetGraph", CUgraphNode, CUgraph*)                          \
  X(device_attribute, "cuDeviceGetAttribute", int*, CUdevice_attribute, CUdevice)                 \
  X(active_blocks, "cuOccupancyMaxActiveBlocksPerMultiprocessor", int*, const void*, int, size_t) \
  X(device_name, "cuDeviceGetName", char*, int, CUdevice)                                         \
  X(device_memory, "cuDeviceTotalMem_v2", size_t*, CUdevice)                                      \
  X(memory_info, "cuMemGetInfo_v2", size_t*, size_t*)                                             \
  X(device_uuid, "cuDeviceGetUuid_v2", CUuuid*, CUdevice)                                         \
  X(error_name, "cuGetErrorName", CUresult, const char**)                                         \
  X(function_attribute, "cuFuncGetAttribute", int*, CUfunction_attribute, const void*)            \
  X(function_name, "cuFuncGetName", const char**, const void*)                                    \
  X(function_parameter, "cuFuncGetParamInfo", const void*, size_t, size_t*, size_t*)              \
  X(graph_edges, "cuGraphGetEdges", CUgraph, CUgraphNode*, CUgraphNode*, size_t*)                 \
  X(graph_edges_with_data, "cuGraphGetEdges_v2", CUgraph, CUgraphNode*, CUgraphNode*, void*,      \
    size_t*)                                                                                      \
  X(graph_nodes, "cuGraphGetNodes", CUgraph, CUgraphNode*, size_t*)                               \
  X(is_capturing, "cuStreamIsCapturing", CUstream, CUstreamCaptureStatus*)                        \
  X(kernel_attribute, "cuKernelGetAttribute", int*, CUfunction_attribute, const void*, CUdevice)  \
  X(kernel_name, "cuKernelGetName", const char**, const void*)                                    \
  X(kernel_node, "cuGraphKernelNodeGetParams_v2", CUgraphNode, CUDA_KERNEL_NODE_PARAMS*)          \
  X(kernel_parameter, "cuKernelGetParamInfo", const void*, size_t, size_t*, size_t*)              \
  X(memcpy_node, "cuGraphMemcpyNodeGetParams", CUgraphNode, CUDA_MEMCPY3D*)                       \
  X(memset_node, "cuGraphMemsetNodeGetParams", CUgraphNode, CUDA_MEMSET_NODE_PARAMS*)             \
  X(node_type, "cuGraphNodeGetType", CUgraphNode, CUgraphNodeType*)                               \
  KERNTAP_CAPTURE_FUNCTIONS(X)

// Only a capture calls these.
#define KERNTAP_CAPTURE_FUNCTIONS(X)                                                            \
  X(allocate_host, "cuMemHostAlloc", void**, size_t, unsigned)                                  \
  X(context_limit, "cuCtxGetLimit", size_t*, CUlimit)                                           \
  X(copy, "cuMemcpyAsync", CUdeviceptr, CUdeviceptr, size_t, CUstream)                          \
  X(create_event, "cuEventCreate", CUevent*, unsigned)                                          \
  X(create_stream, "cuStreamCreate", CUstream*, unsigned)                                       \
  X(destroy_event, "cuEventDestroy_v2", CUevent)                                                \
  X(destroy_graph, "cuGraphDestroy", CUgraph)                                                   \
  X(destroy_stream, "cuStreamDestroy_v2", CUstream)                                             \
  X(enable_node, "cuGraphNodeSetEnabled", CUgraphExec, CUgraphNode, unsigned)                   \
  X(launch, "cuLaunchKernel", CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,     \
    unsigned, unsigned, CUstream, void**, void**)                                               \
  X(launch_graph, "cuGraphLaunch", CUgraphExec, CUstream)                                       \
  X(load_module, "cuModuleLoadData", CUmodule*, const void*)                                    \
  X(module_function, "cuModuleGetFunction", CUfunction*, CUmodule, const char*)                 \
  X(node_attribute, "cuGraphKernelNodeGetAttribute", CUgraphNode, int, CUlaunchAttributeValue*) \
  X(query_event, "cuEventQuery", CUevent)                                                       \
  X(query_stream, "cuStreamQuery", CUstream)                                                    \
  X(record_context_event, "cuCtxRecordEvent", CUcontext, CUevent)                               \
  X(synchronize_stream, "cuStreamSynchronize", CUstream)

/// A driver function. One that is missing answers CUDA_ERROR_NOT_SUPPORTED.
template <typename... Parameters>
struct DriverFunction {
  CUresult (*address)(Parameters...) = nullptr;

  CUresult operator()(Parameters... parameters) const {
    return address != nullptr ? address(parameters...) : CUDA_ERROR_NOT_SUPPORTED;
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
struct Cupti {
#define KERNTAP_MEMBER(name) decltype(&::name) name = nullptr;
  KERNTAP_CUPTI_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};

struct Driver {
#define KERNTAP_MEMBER(name, symbol, ...) DriverFunction<__VA_ARGS__> name;
  KERNTAP_DRIVER_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

// Only the two functions that load them write these.
inline constinit Cupti cupti_functions;
inline constinit Driver driver_functions;

inline const Cupti& cupti() {
  return cupti_functions;
}

inline const Driver& driver() {
  return driver_functions;
}

/// While it lasts, allocating or registering memory does not invalidate a capture on another
/// stream.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().exchange_capture_mode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Loads CUPTI's functions from a dlopen handle. Returns the name of one that is missing, or null.
const char* load_cupti(void* library);

/// Whether a loaded object is NVIDIA's driver.
bool is_driver(const hook::LoadedObject& object);

/// Loads the driver's functions. Call it before they are redirected.
void load_driver(const hook::LoadedObject& library);

/// The path of the driver that was loaded last, or an empty one.
const std::string& driver_path();

const char* error_name(CUresult error);

/// The CUfunction that a CUkernel has in the current context. A CUfunction stays as it is.
const void* function_of_kernel(const void* kernel);

/// Returns the address of a variable in the module of a CUfunction or a CUkernel. It is 0 unless
/// the module has a variable of that name and size.
CUdeviceptr find_module_variable(const void* kernel, const char* name, size_t bytes);

/// The newest CUDA version that the driver supports, as 1000 × major + 10 × minor, or 0.
int driver_version();

}  // namespace kerntap::cuda
