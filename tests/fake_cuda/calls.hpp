// The driver functions that a test can play, and what the fake driver and the fake CUPTI share.
#pragma once

#include "fake_cuda/fake.hpp"

/// The fake driver also answers these itself, when they are not being played.
#define FAKE_ANSWERED_CALLS(X) X(cuMemAlloc_v2) X(cuStreamWriteValue32_v2)

// clang-format off
#define FAKE_PLAYED_CALLS(X) \
  X(cuCtxSynchronize) \
  X(cuCtxWaitEvent) \
  X(cuDeviceGetDefaultMemPool) \
  X(cuDevicePrimaryCtxRetain) \
  X(cuEventRecord) \
  X(cuFutureQuery) \
  X(cuFutureWork) \
  X(cuFutureWork_ptsz) \
  X(cuGraphAddKernelNode_v2) \
  X(cuGraphInstantiateWithFlags) \
  X(cuGraphLaunch) \
  X(cuGraphNodeSetEnabled) \
  X(cuKernelGetFunction) \
  X(cuLaunchCooperativeKernel) \
  X(cuLaunchHostFunc) \
  X(cuLaunchKernel) \
  X(cuLaunchKernel_ptsz) \
  X(cuLaunchKernelEx) \
  X(cuLibraryGetKernel) \
  X(cuLibraryLoadData) \
  X(cuMemAllocAsync) \
  X(cuMemAllocFromPoolAsync) \
  X(cuMemBatchDecompressAsync) \
  X(cuMemcpyAsync) \
  X(cuMemcpyDtoHAsync_v2) \
  X(cuMemcpyWithAttributesAsync) \
  X(cuMemCreate) \
  X(cuMemFree_v2) \
  X(cuMemHostAlloc) \
  X(cuMemMap) \
  X(cuMemPoolCreate) \
  X(cuMemPrefetchAsync_v2) \
  X(cuMemsetD32Async) \
  X(cuModuleEnumerateFunctions) \
  X(cuModuleGetFunction) \
  X(cuModuleLoad) \
  X(cuModuleLoadData) \
  X(cuModuleUnload) \
  X(cuStreamBeginCapture_v2) \
  X(cuStreamBeginRecaptureToGraph) \
  X(cuStreamEndCapture) \
  X(cuStreamGetPriority) \
  X(cuStreamQuery) \
  X(cuStreamSynchronize) \
  X(cuStreamWaitEvent)
// clang-format on

#pragma GCC visibility push(default)
namespace fake {

struct PlayedCall {
  const char* name;
  const void* parameters;
  CUresult result;
  void (*inside)();
};

/// Makes CUPTI's callbacks around a call, and returns its correlation id. A test that plays calls
/// links to the fake CUPTI, but the driver can be loaded without it.
[[gnu::weak]] uint32_t make_callbacks(const PlayedCall& call);

}  // namespace fake
#pragma GCC visibility pop

namespace fake {

/// If a test is playing the function of that name, this does its part and returns true.
bool play(const char* name, CUresult& result);

}  // namespace fake
