// The least that any CUPTI tracer of kernels and their arguments can cost: kernel records, which it
// only counts, and a launch callback that copies the arguments. It writes no file.
// With BARE_MARKERS set, it also has the device write a number to the host behind each launch.
#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

constexpr size_t kBufferBytes = size_t{8} << 20;

std::atomic<size_t> records = 0;
CUfunction last_kernel = nullptr;  // The benchmark launches from one thread.
std::vector<size_t> parameter_sizes;
std::array<char, 4096> copied;

const bool with_markers = std::getenv("BARE_MARKERS") != nullptr;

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
  const auto& launch = *static_cast<const cuLaunchKernel_params*>(call.functionParams);
  if (call.callbackSite != CUPTI_API_ENTER) {
    if (with_markers) {
      mark(launch.hStream);
    }
    return;
  }
  if (launch.f != last_kernel) {
    last_kernel = launch.f;
    parameter_sizes.clear();
    size_t offset = 0;
    size_t size = 0;
    while (cuKernelGetParamInfo(reinterpret_cast<CUkernel>(launch.f), parameter_sizes.size(),
                                &offset, &size) == CUDA_SUCCESS) {
      parameter_sizes.push_back(size);
    }
  }
  char* next = copied.data();
  for (size_t index = 0; index < parameter_sizes.size(); ++index) {
    std::memcpy(next, launch.kernelParams[index], parameter_sizes[index]);
    next += parameter_sizes[index];
  }
  asm volatile("" : : "r"(copied.data()) : "memory");  // Keeps the copy from being optimized away.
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
  CUpti_SubscriberHandle subscriber = nullptr;
  cuptiSubscribe(&subscriber, on_launch, nullptr);
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                      CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  cuptiActivityRegisterCallbacks(provide, receive);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  std::atexit([] {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::printf("{\"recorded\": %zu}\n", records.load());
  });
  return 1;
}
