// The calls that the tap makes of the driver, as those of a driver from CUDA 12.4 would answer.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "fake_cuda/calls.hpp"

namespace {

std::atomic<bool> has_started = false;

/// A CUcontext points to the number of its device.
std::array<CUdevice, 3> contexts = {0, 1, 2};
thread_local CUcontext pushed_context = nullptr;

CUcontext context_of(uint32_t device) {
  return reinterpret_cast<CUcontext>(&contexts.at(device));
}

fake::Stream& stream_of(CUstream handle) {
  static fake::Stream legacy{.id = 7};
  static fake::Stream per_thread{.id = 8};
  if (handle == CU_STREAM_PER_THREAD) {
    return per_thread;
  }
  return handle == CU_STREAM_LEGACY ? legacy : *reinterpret_cast<fake::Stream*>(handle);
}

const fake::Kernel& kernel_of(CUfunction function) {
  return *reinterpret_cast<const fake::Kernel*>(function);
}

CUgraphNode node_of(CUgraph graph, size_t index) {
  return reinterpret_cast<CUgraphNode>(&reinterpret_cast<fake::Graph*>(graph)->at(index));
}

size_t size_of(CUgraph graph) {
  return reinterpret_cast<fake::Graph*>(graph)->size();
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

CUresult cuInit(unsigned) {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (!has_started.exchange(true) && path != nullptr) {
    if (void* entry = dlsym(dlopen(path, RTLD_NOW), "InitializeInjection")) {
      reinterpret_cast<int (*)()>(entry)();
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = 13000;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = pushed_context != nullptr ? pushed_context : context_of(0);
  return has_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  pushed_context = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext*) {
  return cuCtxPushCurrent_v2(nullptr);
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = pushed_context != nullptr ? *reinterpret_cast<CUdevice*>(pushed_context) : 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  *id = reinterpret_cast<uintptr_t>(context);
  return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  *id = stream_of(stream).id;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                                   const CUgraphNode** nodes, const CUgraphEdgeData**,
                                   size_t* count) {
  *nodes = &stream_of(stream).last_node;
  *count = **nodes != nullptr ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, static_cast<size_t>(size), "Fake GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice) {
  *bytes = 16'000'000'000;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes) {
  *free_bytes = 1'000'000'000;
  return cuDeviceTotalMem_v2(total_bytes, 0);
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE" : nullptr;
  *name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : *name;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction) {
  *value = which == CU_FUNC_ATTRIBUTE_NUM_REGS ? 24 : 128;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  *name = kernel_of(function).symbol;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  const fake::Kernel& kernel = kernel_of(function);
  if (index >= kernel.parameter_count) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  *offset = index * (kernel.parameter_sizes != nullptr ? sizeof(uint64_t) : sizeof(int));
  *size = kernel.parameter_sizes != nullptr ? kernel.parameter_sizes[index] : sizeof(int);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const bool capturing = stream_of(stream).capturing;
  *status = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  *context = context_of(stream_of(stream).device);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned, CUpointer_attribute*, void** data, CUdeviceptr address) {
  const bool is_pinned = address == reinterpret_cast<CUdeviceptr>(fake::kPinned);
  *static_cast<unsigned*>(data[0]) = is_pinned ? unsigned{CU_MEMORYTYPE_HOST} : 0;
  return CUDA_SUCCESS;
}

CUresult cuMemHostRegister_v2(void*, size_t, unsigned) {
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* host, unsigned) {
  *address = reinterpret_cast<CUdeviceptr>(host);
  return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue32_v2(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned) {
  if (CUresult result{}; fake::play("cuStreamWriteValue32_v2", result)) {
    return result;
  }
  const fake::Stream& stream = stream_of(handle);
  if (stream.capturing) {
    std::abort();
  }
  if (!stream.halted) {
    std::atomic_ref(*reinterpret_cast<cuuint32_t*>(address)).store(value);
  }
  return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue64_v2(CUstream handle, CUdeviceptr address, cuuint64_t value, unsigned) {
  if (stream_of(handle).refuses_writes) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  *reinterpret_cast<cuuint64_t*>(address) = value;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  if (CUresult result{}; fake::play("cuMemAlloc_v2", result)) {
    return result;
  }
  *address = reinterpret_cast<CUdeviceptr>(std::calloc(1, bytes));
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  *module = reinterpret_cast<CUmodule>(function);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* bytes, CUmodule module,
                              const char* name) {
  const fake::Kernel& kernel = kernel_of(reinterpret_cast<CUfunction>(module));
  *address = reinterpret_cast<CUdeviceptr>(&kernel.dump_port);
  *bytes = sizeof kernel.dump_port;
  const bool has_it =
      kernel.includes_dump_header && std::string_view(name) == "kerntap_dump_port_1";
  return has_it ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  *count = size_of(graph);
  for (size_t index = 0; nodes != nullptr && index < *count; ++index) {
    nodes[index] = node_of(graph, index);
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData*,
                            size_t* count) {
  *count = size_of(graph) - 1;
  for (size_t index = 0; from != nullptr && index < *count; ++index) {
    from[index] = node_of(graph, index);
    to[index] = node_of(graph, index + 1);
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode, CUgraphNodeType* type) {
  *type = CU_GRAPH_NODE_TYPE_KERNEL;
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  *parameters = reinterpret_cast<fake::Node*>(node)->kernel;
  return CUDA_SUCCESS;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
