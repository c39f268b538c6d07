#include "taps/cuda/catching/entry_points.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/capture/quiet_device.hpp"
#include "taps/cuda/catching/caught_call.hpp"
#include "taps/cuda/catching/stubs.h"
#include "taps/cuda/start.hpp"
#include "taps/hook/redirect.hpp"

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
extern "C" char kerntap_cuda_stubs[];

namespace kerntap::cuda {
namespace {

struct EntryPoint {
  void* original;
  WatchedFunction function;
};

/// By the number of the stub.
constinit std::array<EntryPoint, KERNTAP_CUDA_STUB_COUNT> entry_points{};
constinit std::atomic<bool> any_redirected = false;

struct Redirections {
  /// By the library's soname and the function's name. A driver that is unloaded and loaded again
  /// gets the same stubs as before.
  std::map<std::pair<std::string, std::string>, size_t> stub_numbers;
  taps::HandleMap<void*> by_original;
};

void replace_found(void** found) {
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [found] {
    if (void* own = taps::immortal<Redirections>().by_original.find(taps::key_of(*found))) {
      *found = own;
    }
  });
}

/// A call that is withheld goes here instead of to the driver.
CUresult succeed() {
  return CUDA_SUCCESS;
}

/// The first version of cuGetProcAddress lacks the last parameter, and ignores its register.
using GetAddress = CUresult (*)(const char*, void**, int, cuuint64_t, void*);
constexpr std::array kGetAddressNames = {"cuGetProcAddress", "cuGetProcAddress_v2"};
constinit std::array<GetAddress, kGetAddressNames.size()> get_address_originals{};

template <size_t Version>
CUresult get_address(const char* name, void** found, int version, cuuint64_t flags, void* status) {
  const CUresult result = get_address_originals[Version](name, found, version, flags, status);
  if (result == CUDA_SUCCESS && found != nullptr) {
    replace_found(found);
  }
  return result;
}

constexpr std::array<GetAddress, 2> kGetAddress = {get_address<0>, get_address<1>};

/// Returns the stub that now leads to the function, or null if none is left.
void* new_stub(const hook::LoadedObject& library, std::string_view name,
               const WatchedFunction& function) {
  auto& numbers = taps::immortal<Redirections>().stub_numbers;
  const size_t number =
      numbers.try_emplace({library.dynamic().soname(), std::string(name)}, numbers.size())
          .first->second;
  if (number >= entry_points.size()) {
    kerntap_recorder_count(KERNTAP_COUNTER_LOST_CATALOG, 1);
    return nullptr;
  }
  entry_points[number] = {hook::function_address(library, name), function};
  return &kerntap_cuda_stubs[number * KERNTAP_CUDA_STUB_BYTES];
}

/// Under WSL, the program loads a library that hands its calls on to the real driver, and that
/// returns the real driver's addresses. Only the first one's lookups need to be replaced.
void redirect_driver(const hook::LoadedObject& library, bool is_first) {
  std::vector<hook::Redirection> redirections;
  const auto add = [&](std::string_view name, void* replacement) {
    if (Elf64_Sym* symbol = library.find_function(name);
        symbol != nullptr && replacement != nullptr) {
      taps::immortal<Redirections>().by_original.assign(library.base() + symbol->st_value,
                                                        replacement);
      redirections.push_back({symbol, replacement});
    }
  };
  if (is_first) {
    load_driver(library);
  }
  for (size_t version = 0; version < kGetAddressNames.size() && is_first; ++version) {
    hook::find_function(library, kGetAddressNames[version], get_address_originals[version]);
    add(kGetAddressNames[version], reinterpret_cast<void*>(kGetAddress[version]));
  }
  const std::vector<std::string_view> names = library.function_names();
  const std::vector<WatchedFunction> functions = choose_functions(names);
  for (size_t index = 0; index < names.size(); ++index) {
    if (functions[index].row.name != nullptr) {
      add(names[index], new_stub(library, names[index], functions[index]));
    }
  }
  any_redirected = hook::redirect(library, redirections) || any_redirected;
}

}  // namespace

// The loader's lock, which the walk holds, keeps two threads from doing this at once.
void redirect_drivers() {
  bool is_first = true;
  hook::for_each_loaded_object([&is_first](const hook::LoadedObject& library) {
    if (is_driver(library)) {
      const void* launch = hook::function_address(library, "cuLaunchKernel");
      if (library.protection_at(reinterpret_cast<uintptr_t>(launch)) != 0) {
        redirect_driver(library, is_first);
      }
      is_first = false;
    }
  });
}

bool has_entry_points() {
  return any_redirected;
}

/// Where a stub is to go. It is returned in two registers.
struct Forwarding {
  void* function;
  CaughtCall* caught;  ///< It is null if the call is not recorded.
};

extern "C" [[gnu::flatten]] Forwarding kerntap_cuda_enter(uint32_t number,
                                                          const CaughtCall::Words& words) {
  using enum CaughtCall::Phase;
  const auto& [original, function] = entry_points[number];
  CaughtCall& caught = CaughtCall::of_thread();
  // A callback's call never sees its end if CUPTI is given up in the meantime.
  if (caught.phase == kInTap || caught.phase == kPastEntryPoint || !start_if_driver_has()) {
    return {original, nullptr};
  }
  if (function.row.pack != nullptr) {
    function.row.pack(words.data(), caught.words.data());
  } else {
    caught.words = words;
  }
  QuietDevice::wait_until_released();
  caught.begin(function, caught.words.data(), kPastEntryPoint);
  return {caught.is_withheld() ? reinterpret_cast<void*>(succeed) : original, &caught};
}

extern "C" [[gnu::flatten]] CUresult kerntap_cuda_leave(CaughtCall& caught, CUresult result) {
  caught.end(result);
  return result;
}

}  // namespace kerntap::cuda
