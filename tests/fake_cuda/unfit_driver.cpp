// A driver on which no capture can be replayed. Its GPU has the major version in TEST_MAJOR, and it
// never grants the address that is asked for. All other calls succeed and do nothing.
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "replay/cuda/driver.hpp"

namespace {

CUresult answer(std::string_view function, void* out, uint64_t second) {
  if (function == "cuDeviceGetCount") {
    *static_cast<int*>(out) = 1;
  } else if (function == "cuDeviceGetName") {
    std::memcpy(out, "Fake GPU", sizeof "Fake GPU");
  } else if (function == "cuDeviceGetAttribute") {
    const char* major = std::getenv("TEST_MAJOR");
    const bool is_major = static_cast<int>(second) == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    *static_cast<int*>(out) = is_major && major != nullptr ? *major - '0' : 0;
  } else if (function == "cuMemGetAllocationGranularity" || function == "cuMemAddressReserve") {
    *static_cast<uint64_t*>(out) = uint64_t{2} << 20;
  }
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming, misc-use-internal-linkage)
#define KERNTAP_DEFINE(name, symbol, ...)                                                      \
  [[gnu::visibility("default")]] CUresult fake_##name(void* out, uint64_t second) asm(symbol); \
  CUresult fake_##name(void* out, uint64_t second) {                                           \
    return answer(symbol, out, second);                                                        \
  }
#define KERNTAP_DEFINE_NAMED(name) KERNTAP_DEFINE(name, #name)
KERNTAP_CUDA_FUNCTIONS(KERNTAP_DEFINE)
KERNTAP_REPLAY_CUDA_FUNCTIONS(KERNTAP_DEFINE_NAMED)
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming, misc-use-internal-linkage)
