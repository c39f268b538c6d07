// The least that any tracer can cost that times kernels with CUPTI: their records, which it only
// counts. It writes no file. With BARE_MARKERS set, it also has the device write a number to the
// host behind each launch.
#include <cupti.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr size_t kBufferBytes = size_t{8} << 20;

std::atomic<size_t> records = 0;

void mark(CUstream stream) {
  static void* const page = [] {
    void* made = nullptr;
    cuMemHostAlloc(&made, sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP);
    return made;
  }();
  static uint32_t count = 0;
  if (cuStreamWriteValue32(stream, reinterpret_cast<CUdeviceptr>(page), ++count, 0) !=
      CUDA_SUCCESS) {
    std::abort();
  }
}

void CUPTIAPI on_launch(void* /*context*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                        const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite == CUPTI_API_EXIT) {
    mark(static_cast<const cuLaunchKernel_params*>(call.functionParams)->hStream);
  }
}

void CUPTIAPI provide(uint8_t** buffer, size_t* bytes, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  *bytes = kBufferBytes;
  *max_records = 0;
}

void CUPTIAPI receive(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*bytes*/,
                      size_t used) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    ++records;
  }
  std::free(buffer);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks this name up.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  if (CUpti_SubscriberHandle subscriber = nullptr; std::getenv("BARE_MARKERS") != nullptr) {
    cuptiSubscribe(&subscriber, on_launch, nullptr);
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  }
  cuptiActivityRegisterCallbacks(provide, receive);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  std::atexit([] {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::printf("{\"recorded\": %zu}\n", records.load());
  });
  return 1;
}
