#include "taps/opencl/device.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "format/settings.hpp"
#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/opencl/queues/marker_words.hpp"

namespace kerntap::opencl {
namespace {

constexpr int64_t kPeriodNs = 100'000'000;
constexpr int64_t kWorthwhileNs = 1'000;

struct Devices {
  std::mutex mutex;
  std::map<cl_device_id, Device*> by_handle;
};

/// The device's place among those of its platform. A sub-device has its parent's.
uint32_t index_in_platform(const Dispatch& next, cl_platform_id platform, cl_device_id device) {
  while (auto* parent =
             query<cl_device_id>(next.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE)) {
    device = parent;
  }
  std::array<cl_device_id, 256> all{};
  next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, all.size(), all.data(), nullptr);
  return static_cast<uint32_t>((std::ranges::find(all, device) - all.begin()) % all.size());
}

uint32_t traits_of(const Dispatch& next, cl_device_id device, const std::string& platform) {
  const uint32_t marked =
      KERNTAP_TRAIT_MARKED |
      (std::getenv(format::kPinpointVariable) != nullptr ? KERNTAP_TRAIT_PINPOINTED : 0);
  if ((query<cl_device_type>(next.clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) ==
      0) {
    return offers_marker_words(next, device) ? marked : 0;
  }
  // Up to 6.0, PoCL calls back before it starts what waits. No specification promises that.
  if (platform == "Portable Computing Language" &&
      strverscmp(query_text(next.clGetDeviceInfo, device, CL_DRIVER_VERSION).c_str(), "6.1") < 0) {
    return KERNTAP_TRAIT_ON_HOST | KERNTAP_TRAIT_PROMPT;
  }
  const auto kernels = query<cl_device_exec_capabilities>(next.clGetDeviceInfo, device,
                                                          CL_DEVICE_EXECUTION_CAPABILITIES);
  return KERNTAP_TRAIT_ON_HOST | ((kernels & CL_EXEC_NATIVE_KERNEL) != 0 ? marked : 0);
}

}  // namespace

Device& Device::of(const Dispatch& next, cl_device_id handle) {
  auto& devices = taps::immortal<Devices>();
  const std::scoped_lock lock(devices.mutex);
  Device*& device = devices.by_handle[handle];
  if (device == nullptr) {
    auto* platform = query<cl_platform_id>(next.clGetDeviceInfo, handle, CL_DEVICE_PLATFORM);
    const uint32_t index = index_in_platform(next, platform, handle);
    const std::string name = query_text(next.clGetDeviceInfo, handle, CL_DEVICE_NAME);
    const std::string platform_name =
        query_text(next.clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    const std::string identity = platform_name + '/' + name + '/' + std::to_string(index);
    const auto facts = std::to_array<kerntap_fact>(
        {{KERNTAP_FACT_UNITS,
          query<cl_uint>(next.clGetDeviceInfo, handle, CL_DEVICE_MAX_COMPUTE_UNITS)},
         {KERNTAP_FACT_MEMORY_BYTES,
          query<cl_ulong>(next.clGetDeviceInfo, handle, CL_DEVICE_GLOBAL_MEM_SIZE)}});
    const kerntap_device record{.backend = KERNTAP_BACKEND_OPENCL,
                                .index = index,
                                .clock = kerntap_recorder_new_clock(),
                                .name = name.c_str(),
                                .identity = identity.c_str(),
                                .traits = traits_of(next, handle, platform_name),
                                .facts = facts.data(),
                                .fact_count = facts.size()};
    device = new Device(next, kerntap_recorder_device(&record), record.clock, record.traits);
  }
  return *device;
}

void Device::observe_clock(int64_t queued_ns, int64_t host_ns) {
  // The host's clock was read first, so the largest offset is the closest to the truth.
  const int64_t offset_ns = host_ns - queued_ns;
  const auto worthwhile = [&] {
    return host_ns >= period_end_ns_.load(std::memory_order_relaxed) ||
           offset_ns > best_offset_ns_.load(std::memory_order_relaxed) + kWorthwhileNs;
  };
  if (!worthwhile()) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (worthwhile()) {
    if (host_ns >= period_end_ns_) {
      period_end_ns_ = host_ns + kPeriodNs;
    }
    best_offset_ns_ = offset_ns;
    kerntap_recorder_clock_pair(clock_, queued_ns, host_ns, 1);
  }
}

}  // namespace kerntap::opencl
