#include "taps/cuda/devices.hpp"

#include <array>
#include <string>

#include "record/recorder.h"
#include "taps/common/fact_list.hpp"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::cuda {
namespace {

struct KnownDevice {
  uint32_t id = 0;
};

std::string identity_of(CUdevice device) {
  CUuuid uuid{};
  std::string identity;
  if (driver().device_uuid(&uuid, device) == CUDA_SUCCESS) {
    for (const char byte : uuid.bytes) {
      identity += std::to_string(static_cast<uint8_t>(byte)) + '.';
    }
  }
  return identity;
}

constexpr auto kAttributes = std::to_array<std::pair<kerntap_fact_key, CUdevice_attribute>>({
    {KERNTAP_FACT_UNITS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
    {KERNTAP_FACT_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
    {KERNTAP_FACT_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
    {KERNTAP_FACT_WARP_SIZE, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
    {KERNTAP_FACT_UNIT_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
    {KERNTAP_FACT_UNIT_BLOCKS, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR},
    {KERNTAP_FACT_UNIT_REGISTERS, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
    {KERNTAP_FACT_UNIT_SHARED_BYTES, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
    {KERNTAP_FACT_RESERVED_SHARED_BYTES, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK},
    {KERNTAP_FACT_CLOCK_KHZ, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
    {KERNTAP_FACT_MEMORY_CLOCK_KHZ, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
    {KERNTAP_FACT_MEMORY_BUS_BITS, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
    {KERNTAP_FACT_DOUBLE_SLOWDOWN, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
});

taps::FactList facts_of(CUdevice device) {
  taps::FactList facts;
  for (const auto& [key, attribute] : kAttributes) {
    if (int value = 0; driver().device_attribute(&value, attribute, device) == CUDA_SUCCESS) {
      facts.add(key, static_cast<uint64_t>(value));
    }
  }
  if (size_t bytes = 0; driver().device_memory(&bytes, device) == CUDA_SUCCESS) {
    facts.add(KERNTAP_FACT_MEMORY_BYTES, bytes);
  }
  return facts;
}

}  // namespace

uint32_t cupti_clock() {
  static const uint32_t clock = kerntap_recorder_new_clock();
  return clock;
}

uint32_t device_id(uint32_t ordinal, DriverAccess access) {
  auto& devices = taps::immortal<taps::HandleMap<KnownDevice>>();
  if (const uint32_t known = devices.find(ordinal).id) {
    return known;
  }
  std::array<char, 256> name{};
  std::string identity;
  taps::FactList facts;
  if (access == DriverAccess::kAllowed) {
    driver().device_name(name.data(), name.size() - 1, static_cast<CUdevice>(ordinal));
    identity = identity_of(static_cast<CUdevice>(ordinal));
    facts = facts_of(static_cast<CUdevice>(ordinal));
  }
  const kerntap_device device{.backend = KERNTAP_BACKEND_CUDA,
                              .index = ordinal,
                              .clock = cupti_clock(),
                              .name = name.data(),
                              .identity = identity.c_str(),
                              .facts = facts.data(),
                              .fact_count = facts.size()};
  const uint32_t id = kerntap_recorder_device(&device);
  devices.assign(ordinal, {id});
  return id;
}

}  // namespace kerntap::cuda
