// The fake driver's functions that do only what a test tells them to. The file is kept apart from
// the others, since it declares them all alike.
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "fake_cuda/calls.hpp"

namespace {

thread_local fake::PlayedCall played{};
thread_local uint32_t correlation = 0;

CUresult answer(const char* name) {
  CUresult result = CUDA_SUCCESS;
  fake::play(name, result);
  return result;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define FAKE_DEFINE(name)                                               \
  [[gnu::visibility("default")]] CUresult fake_##name() __asm__(#name); \
  CUresult fake_##name() {                                              \
    return answer(#name);                                               \
  }
FAKE_PLAYED_CALLS(FAKE_DEFINE)
#undef FAKE_DEFINE

/// The library is linked with -Bsymbolic, as NVIDIA's is. So these are the functions' own
/// addresses, whatever has become of their symbols.
CUresult cuGetProcAddress(const char* symbol, void** pfn, int /*cudaVersion*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* /*symbolStatus*/) {
#define FAKE_ENTRY(name) {#name, reinterpret_cast<void*>(fake_##name)},
  static const std::map<std::string_view, void*> functions = {FAKE_PLAYED_CALLS(FAKE_ENTRY)};
#undef FAKE_ENTRY
  const auto found = functions.find(symbol);
  *pfn = found != functions.end() ? found->second : nullptr;
  return *pfn != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

namespace {

/// With FAKE_CUDA_RUNTIME set, it finds the function as the CUDA runtime does.
void* find(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* function = nullptr;
  if (std::getenv("FAKE_CUDA_RUNTIME") != nullptr) {
    reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(driver, "cuGetProcAddress_v2"))(
        name, &function, CUDA_VERSION, 0, nullptr);
  }
  return function != nullptr ? function : dlsym(driver, name);
}

void call_with(void* function, auto... arguments) {
  reinterpret_cast<CUresult (*)(decltype(arguments)...)>(function)(arguments...);
}

}  // namespace

bool fake::play(const char* name, CUresult& result) {
  if (played.name == nullptr || std::strcmp(played.name, name) != 0) {
    return false;
  }
  const PlayedCall call = std::exchange(played, {});
  correlation = make_callbacks(call);
  result = call.result;
  return true;
}

uint32_t fake::call(const char* name, Parameters parameters, CUresult result, void (*inside)()) {
  std::array<uint64_t, 12> words{};
  if (parameters.address != nullptr) {
    std::memcpy(words.data(), parameters.address, parameters.bytes);
  }
  played = {.name = name, .parameters = words.data(), .result = result, .inside = inside};
  void* function = find(name);
  if (const std::string_view own = name; own.starts_with("cuLaunchKernel_") ||
                                         own == "cuLaunchKernel" ||
                                         own == "cuLaunchCooperativeKernel") {
    // Only these have narrow parameters in a row. The last function has the first ten alone.
    cuLaunchKernel_params launch{};
    std::memcpy(&launch, words.data(), sizeof launch);
    call_with(function, launch.f, launch.gridDimX, launch.gridDimY, launch.gridDimZ,
              launch.blockDimX, launch.blockDimY, launch.blockDimZ, launch.sharedMemBytes,
              launch.hStream, launch.kernelParams, launch.extra);
  } else {
    std::apply([function](auto... all) { call_with(function, all...); }, words);
  }
  return correlation;
}
