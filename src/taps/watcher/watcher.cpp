// The one library that kerntap preloads. It watches which libraries a process loads, and loads the
// tap for each that has one, such as the CUDA driver, a BLAS or NCCL. When a library is another
// copy of the recorder, it has that taken over.
//
// It enters every process of a traced job, whatever C library that has, and must stop none from
// starting. So it needs no library, no symbol version and no thread-local storage: the few
// functions that it calls are weak, and it does without those that are missing.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#pragma weak close
#pragma weak dl_iterate_phdr
#pragma weak dladdr
#pragma weak dlerror
#pragma weak dlopen
#pragma weak dlsym
#pragma weak environ
#pragma weak getenv
#pragma weak getpid
#pragma weak open
#pragma weak snprintf
#pragma weak stat
#pragma weak write

#include "format/layout.hpp"
#include "format/settings.hpp"
#include "taps/common/pytorch_files.hpp"
#include "taps/common/recorder_file.hpp"
#include "taps/common/watch_loads.h"
#include "taps/hook/dynamic_section.hpp"
#include "taps/hook/new_objects.hpp"

namespace kerntap::watcher {
namespace {

using Text = std::array<char, 4096>;

constinit hook::NewLibraries unchecked_for_routines;
constinit hook::NewLibraries unchecked_by_name;
/// The recorder and the CUDA tap listen for loads.
constinit std::array<std::atomic<void (*)()>, 4> listeners{};
constinit std::atomic<bool> busy = false;
decltype(&kerntap_blas_tap_new_libraries) tap_new_libraries = nullptr;
constinit bool gave_up = false;

/// What follows `prefix` in `text`, or null.
const char* after(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++prefix, ++text) {
    if (*text != *prefix) {
      return nullptr;
    }
  }
  return text;
}

/// True of the usual names of BLAS, LAPACK, cuBLAS and the OpenMP runtimes, and of few others.
bool may_be_routine(const char* name) {
  const char* unprefixed = after(name, "scipy_");
  name = unprefixed != nullptr ? unprefixed : name;
  if (after(name, "cblas_") != nullptr || after(name, "cublas") != nullptr ||
      after(name, "GOMP_parallel") != nullptr) {
    return true;
  }
  if (*name != 's' && *name != 'd' && *name != 'c' && *name != 'z' && *name != 'i') {
    return false;
  }
  const char* end = name;
  while ((*end >= 'a' && *end <= 'z') || (*end >= '0' && *end <= '9')) {
    ++end;
  }
  return end - name >= 4 && end - name <= 9 && *end == '_' &&
         (end[1] == '\0' || after(end, "_64") != nullptr);
}

/// The path of a library that was loaded since the last call and may have routines, or null.
const char* find_new_blas_library() {
  const char* found = nullptr;
  unchecked_for_routines.visit([&found](const dl_phdr_info& library) {
    const hook::DynamicSection dynamic(library);
    for (const Elf64_Sym& symbol : dynamic.symbols()) {
      if (found != nullptr) {
        return;
      }
      if (symbol.st_shndx != SHN_UNDEF && may_be_routine(dynamic.name_of(symbol))) {
        found = library.dlpi_name;
      }
    }
  });
  return found;
}

/// The recorder is not at hand, so this goes into a text file in the trace.
void give_up(const char* cause, const char* detail) {
  gave_up = true;
  static Text text;
  std::snprintf(text.data(), text.size(), "%s/%s", std::getenv(format::kTraceVariable),
                format::kUntappedFileName.data());
  const int file = open(text.data(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0) {
    const int size =
        std::snprintf(text.data(), text.size(), "%d %.2000s%.2000s\n", getpid(), cause, detail);
    [[maybe_unused]] const ssize_t written = write(file, text.data(), static_cast<size_t>(size));
    close(file);
  }
}

/// The path of a file in this library's folder. It is valid until the next call.
const char* beside_watcher(const char* name) {
  Dl_info self{};
  const char* own = dladdr(&gave_up, &self) != 0 ? self.dli_fname : "";
  int folder_bytes = 0;
  for (int at = 0; own[at] != '\0'; ++at) {
    folder_bytes = own[at] == '/' ? at + 1 : folder_bytes;
  }
  static Text path;
  std::snprintf(path.data(), path.size(), "%.*s%s", folder_bytes, own, name);
  return path.data();
}

bool can_load() {
  return dlopen != nullptr && dladdr != nullptr;
}

/// Loads one of kerntap's libraries, and returns its function `name`. Null, with dlerror, if not.
void* load_function(const char* file, const char* name) {
  void* library = dlopen(beside_watcher(file), RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

void load_blas_tap() {
  if (!can_load()) {
    give_up("its C library has no dlopen", "");
    return;
  }
  void* entry = load_function("libkerntap_blas.so", "kerntap_blas_tap_new_libraries");
  if (entry == nullptr) {
    give_up(dlerror(), "");
  }
  tap_new_libraries = reinterpret_cast<decltype(tap_new_libraries)>(entry);
}

bool is_taps_recorder(const char* path) {
  static struct stat own;
  static struct stat other;
  return stat != nullptr && stat(path, &other) == 0 &&
         stat(beside_watcher(taps::kRecorderFromTaps), &own) == 0 && own.st_dev == other.st_dev &&
         own.st_ino == other.st_ino;
}

/// Calls a function of one of kerntap's libraries, unless that cannot be loaded.
void load_and_call(const char* file, const char* name) {
  if (void* entry = load_function(file, name)) {
    reinterpret_cast<void (*)()>(entry)();
  }
  dlerror();  // The program must not find an error of kerntap's there.
}

/// The C library sets `environ` as it starts, and dlopen must not be called before that.
bool has_setting(const char* variable) {
  return dl_iterate_phdr != nullptr && environ != nullptr && std::getenv(variable) != nullptr;
}

/// One of kerntap's libraries, which is started whenever the process loads a library that it taps.
struct Companion {
  bool (*is_for)(const dl_phdr_info& library);
  const char* setting;  ///< The variable without which it is not wanted.
  const char* file;
  const char* entry;
};

bool has_soname(const dl_phdr_info& library, const char* prefix) {
  return after(hook::DynamicSection(library).soname(), prefix) != nullptr;
}

bool is_other_recorder(const dl_phdr_info& library) {
  return has_soname(library, taps::kRecorderSonamePrefix) && !is_taps_recorder(library.dlpi_name);
}

bool is_pytorch(const dl_phdr_info& library) {
  return has_soname(library, taps::kPyTorchSoname);
}

/// NCCL is known by its functions, since it may be linked into a library of any name.
bool has_nccl(const dl_phdr_info& library) {
  const hook::DynamicSection dynamic(library);
  using namespace std::string_view_literals;
  return dynamic.find("ncclCommInitRank"sv) != nullptr ||
         dynamic.find("ncclAllReduce"sv) != nullptr;
}

bool is_cuda_driver(const dl_phdr_info& library) {
  return has_soname(library, "libcuda.so");
}

bool is_cuda_compiler(const dl_phdr_info& library) {
  return has_soname(library, "libnvrtc.") || has_soname(library, "libnvJitLink.");
}

/// If the takeover cannot be loaded, neither can the taps, and the other recorder works by itself.
constexpr auto kCompanions = std::to_array<Companion>({
    {is_other_recorder, format::kTraceVariable, "libkerntap_takeover.so",
     "kerntap_take_over_copies"},
    {is_pytorch, format::kTraceVariable, taps::kPyTorchTap, taps::kPyTorchTapEntry},
    {has_nccl, format::kNcclVariable, "libkerntap_nccl.so", "kerntap_nccl_attach"},
    {is_cuda_driver, format::kCudaVariable, "libkerntap_cuda.so", "kerntap_cuda_attach"},
    {is_cuda_compiler, format::kCudaVariable, "libkerntap_nvrtc.so", "kerntap_nvrtc_attach"},
});

void start_companions() {
  std::array<bool, kCompanions.size()> is_needed{};
  unchecked_by_name.visit([&is_needed](const dl_phdr_info& library) {
    for (size_t index = 0; index < kCompanions.size(); ++index) {
      is_needed[index] = is_needed[index] || kCompanions[index].is_for(library);
    }
  });
  for (size_t index = 0; index < kCompanions.size(); ++index) {
    if (const Companion& companion = kCompanions[index];
        is_needed[index] && has_setting(companion.setting)) {
      load_and_call(companion.file, companion.entry);
    }
  }
}

bool wants_blas() {
  return !gave_up && dl_iterate_phdr != nullptr &&
         (tap_new_libraries != nullptr ||
          (has_setting(format::kTraceVariable) && has_setting(format::kBlasVariable)));
}

[[gnu::constructor]] void look_at_new_libraries() {
  if (busy.exchange(true)) {
    return;  // One of kerntap's own libraries is being loaded.
  }
  if (has_setting(format::kTraceVariable) && can_load()) {
    start_companions();
  }
  if (wants_blas() && find_new_blas_library() != nullptr) {
    if (tap_new_libraries == nullptr) {
      load_blas_tap();
    }
    if (tap_new_libraries != nullptr) {
      tap_new_libraries(0);
    }
  }
  busy = false;
}

/// A library without the usual start-up code loads unseen, as does any under gprof.
[[gnu::destructor]] void tell_of_missed_library() {
  if (busy.exchange(true) || !wants_blas() || std::getenv(format::kTraceVariable) == nullptr) {
    return;
  }
  const char* missed = find_new_blas_library();
  if (missed != nullptr && tap_new_libraries != nullptr) {
    tap_new_libraries(1);
  } else if (missed != nullptr) {
    give_up(missed, " was loaded without the usual start-up code");
  }
}

}  // namespace
}  // namespace kerntap::watcher

void kerntap_watch_loads(void (*on_load)()) {
  for (auto& listener : kerntap::watcher::listeners) {
    if (void (*none)() = nullptr; listener.compare_exchange_strong(none, on_load)) {
      return;
    }
  }
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

/// The start-up code of every shared library calls this gprof hook, if anything defines it, after
/// relocation and before the library's constructors. So nothing has to stand in for dlopen, whose
/// search depends on its caller, and no one can have stored a routine's address yet.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  kerntap::watcher::look_at_new_libraries();
  for (const auto& listener : kerntap::watcher::listeners) {
    if (const auto on_load = listener.load()) {
      on_load();
    }
  }
}

/// AddressSanitizer refuses to start behind any preloaded library. This serves where a script has
/// replaced the ASAN_OPTIONS that say the same.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
