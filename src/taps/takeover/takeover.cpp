// Lets the taps' recorder stand in for a copy of libkerntap_trace that the program carries.
//
// The taps work only with the recorder that was built with them. A copy from another release would
// record the program's marks by itself, so the taps' launches would not lie inside them. When the
// watcher sees such a copy being loaded, it calls this library before any of the copy's code has
// run. This points the copy's functions at the taps' recorder, however the program found the copy.
#include <dlfcn.h>

#include <string>
#include <string_view>
#include <vector>

#include "taps/common/own_path.hpp"
#include "taps/common/recorder_file.hpp"
#include "taps/common/survive.hpp"
#include "taps/common/watch_loads.h"
#include "taps/hook/redirect.hpp"

namespace kerntap::taps {
namespace {

/// Pairs each function of `copy` with the one of that name and version in `recorder`. The result is
/// empty if the recorder lacks a public function, as it may when the copy is from a later release:
/// the two keep separate state, so the program must use only one of them.
std::vector<hook::Redirection> replacements(const hook::LoadedObject& copy, void* recorder) {
  std::vector<hook::Redirection> found;
  for (Elf64_Sym& symbol : copy.dynamic().symbols()) {
    const std::string_view name = copy.dynamic().name_of(symbol);
    if (!hook::is_defined(symbol) || !name.starts_with("kerntap_")) {
      continue;
    }
    const char* version = copy.dynamic().version_of(symbol);
    void* own =
        version != nullptr ? dlvsym(recorder, name.data(), version) : dlsym(recorder, name.data());
    if (own == nullptr && !name.starts_with("kerntap_recorder_")) {
      return {};
    }
    if (own != nullptr && reinterpret_cast<uintptr_t>(own) != copy.base() + symbol.st_value) {
      found.push_back({&symbol, own});
    }
  }
  return found;
}

void take_over_copies() {
  void* recorder = dlopen((own_folder() + '/' + kRecorderFromTaps).c_str(), RTLD_NOW);
  if (recorder == nullptr) {
    return;
  }
  std::vector<hook::LoadedObject> copies;
  hook::for_each_loaded_object([&copies](const hook::LoadedObject& object) {
    if (std::string_view(object.dynamic().soname()).starts_with(kRecorderSonamePrefix)) {
      copies.push_back(object);
    }
  });
  for (const hook::LoadedObject& copy : copies) {
    hook::redirect(copy, replacements(copy, recorder));
  }
}

}  // namespace
}  // namespace kerntap::taps

void kerntap_take_over_copies() {
  kerntap::taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, kerntap::taps::take_over_copies);
}
