#include "taps/cuda/start.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>

#include "format/settings.hpp"
#include "probes/hooks.hpp"
#include "record/recorder.h"
#include "taps/common/own_path.hpp"
#include "taps/common/periodic_thread.hpp"
#include "taps/common/pytorch_files.hpp"
#include "taps/common/survive.hpp"
#include "taps/common/watch_loads.h"
#include "taps/cuda/api.hpp"
#include "taps/cuda/catching/caught_call.hpp"
#include "taps/cuda/catching/entry_points.hpp"
#include "taps/cuda/code/triton_cache.hpp"
#include "taps/cuda/cupti/find_cupti.hpp"
#include "taps/cuda/cupti/give_way.hpp"
#include "taps/cuda/cupti/timing.hpp"
#include "taps/cuda/streams/markers.hpp"
#include "taps/hook/loaded_object.hpp"

namespace kerntap::cuda {
namespace {

/// Whether the driver has called InitializeInjection.
constinit std::atomic<bool> is_injected = false;

struct Tap {
  pid_t owner = getpid();  ///< A forked child has neither the thread nor a usable CUPTI.
  taps::PeriodicThread thread;
};

void collect() {
  const TapAtWork at_work;
  write_marker_progress();
  probes::collect();
  update_timing();
}

void collect_at_exit() {
  if (Tap& tap = taps::immortal<Tap>(); tap.owner == getpid()) {
    const TapAtWork at_work;
    tap.thread.stop();
    probes::collect_last();
    collect_all_records();
  }
}

void on_claim(const char* function) {
  if (CaughtCall::of_thread().phase != CaughtCall::Phase::kInTap &&
      taps::immortal<Tap>().owner == getpid()) {
    const TapAtWork at_work;
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [function] { give_way(function); });
  }
}

/// CUDA_INJECTION64_PATH holds only one path. So `kerntap run` passes the user's own in another
/// variable, and the tap starts that library.
void start_users_injection() {
  const char* path = std::getenv(format::kNextInjectionVariable);
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (void* entry = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr) {
    reinterpret_cast<int (*)()>(entry)();
  }
}

/// Loads another of kerntap's taps, and returns the function that starts it, or null.
auto entry_of_tap(const char* file, const char* name) {
  void* library = dlopen((taps::own_folder() + '/' + file).c_str(), RTLD_NOW);
  return reinterpret_cast<void (*)()>(library != nullptr ? dlsym(library, name) : nullptr);
}

/// Starts the PyTorch tap if the program has loaded PyTorch. The library watcher usually starts it
/// first, but the watcher is absent if the user chose only taps that do not need it.
void start_pytorch_tap() {
  bool has_pytorch = false;
  hook::for_each_loaded_object([&has_pytorch](const hook::LoadedObject& object) {
    has_pytorch =
        has_pytorch || std::string_view(object.dynamic().soname()) == taps::kPyTorchSoname;
  });
  if (has_pytorch) {
    if (const auto attach = entry_of_tap(taps::kPyTorchTap, taps::kPyTorchTapEntry)) {
      attach();
    }
  }
}

void find_driver() {
  hook::for_each_loaded_object([](const hook::LoadedObject& object) {
    if (driver_path().empty() && is_driver(object)) {
      load_driver(object);
    }
  });
}

bool is_other_tool_injected() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  return !is_injected && path != nullptr && *path != '\0';
}

void start_tap() {
  start_pytorch_tap();
  find_driver();
  if (is_other_tool_injected()) {
    leave_cupti_to_other_tool();
  } else {
    start_cupti();
  }
  if (are_launches_timed || has_entry_points() || is_light()) {
    const std::string library = are_launches_timed ? loaded_cupti() : driver_path();
    kerntap_recorder_note(KERNTAP_BACKEND_CUDA, KERNTAP_NOTE_ATTACHED, library.c_str());
  }
  taps::immortal<Tap>().thread.start(collect);
  std::atexit(collect_at_exit);
  watch_for_profilers(on_claim);
  if (dlsym(RTLD_DEFAULT, "kerntap_watch_loads") == nullptr) {
    stand_in_for_watcher(entry_of_tap("libkerntap_nvrtc.so", "kerntap_nvrtc_attach"));
  }
  watch_triton_cache();
}

void start_once() {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!has_started) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, start_tap);
    dlerror();  // The program must not find the tap's error there.
    has_started = true;
  }
}

}  // namespace

bool start_late() noexcept {
  CUcontext context = nullptr;
  if (driver().current_context(&context) == CUDA_SUCCESS) {
    const TapAtWork at_work;
    start_once();
  }
  return has_started;
}

}  // namespace kerntap::cuda

void kerntap_cuda_attach() {
  if (kerntap_recorder_enabled() != 0) {
    kerntap::taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, kerntap::cuda::redirect_drivers);
  }
}

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks this name up.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  if (!kerntap::cuda::is_injected.exchange(true)) {
    const kerntap::cuda::TapAtWork at_work;
    kerntap::cuda::start_users_injection();
    if (kerntap_recorder_enabled() != 0) {
      kerntap::cuda::start_once();
    }
    dlerror();
  }
  return 1;
}
