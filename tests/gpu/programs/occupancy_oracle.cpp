// Injected in kerntap's place, it asks the driver how many blocks of each launch fit on a
// multiprocessor. It prints "occupancy SYMBOL THREADS DYNAMIC_SHARED_BYTES BLOCKS" on standard
// error.
#include <cupti.h>

#include <cstdio>
#include <initializer_list>

namespace {

template <typename Geometry>
void ask(const char* symbol, CUfunction function, const Geometry& given) {
  CUmodule module = nullptr;
  if (CUfunction own = nullptr;
      cuFuncGetModule(&module, function) != CUDA_SUCCESS &&
      cuKernelGetFunction(&own, reinterpret_cast<CUkernel>(function)) == CUDA_SUCCESS) {
    function = own;
  }
  const auto threads = static_cast<int>(given.blockDimX * given.blockDimY * given.blockDimZ);
  if (int blocks = 0; cuOccupancyMaxActiveBlocksPerMultiprocessor(
                          &blocks, function, threads, given.sharedMemBytes) == CUDA_SUCCESS) {
    std::fprintf(stderr, "occupancy %s %d %u %d\n", symbol, threads, given.sharedMemBytes, blocks);
  }
}

template <typename Parameters>
const Parameters& given_to(const CUpti_CallbackData& call) {
  return *static_cast<const Parameters*>(call.functionParams);
}

void CUPTIAPI on_launch(void* /*context*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id,
                        const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite != CUPTI_API_EXIT ||
      *static_cast<CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) {
    return;
  }
  if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx) {
    const auto& given = given_to<cuLaunchKernelEx_params>(call);
    ask(call.symbolName, given.f, *given.config);
  } else {  // A cooperative launch's parameters begin alike.
    const auto& given = given_to<cuLaunchCooperativeKernel_params>(call);
    ask(call.symbolName, given.f, given);
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks this name up.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  CUpti_SubscriberHandle subscriber = nullptr;
  cuptiSubscribe(&subscriber, on_launch, nullptr);
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel}) {
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  return 1;
}
