#include "taps/cuda/cupti/timing.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "format/settings.hpp"
#include "probes/hooks.hpp"
#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/cuda/api.hpp"
#include "taps/cuda/catching/entry_points.hpp"
#include "taps/cuda/cupti/activity.hpp"
#include "taps/cuda/cupti/callbacks.hpp"
#include "taps/cuda/cupti/clock_pairs.hpp"
#include "taps/cuda/cupti/find_cupti.hpp"
#include "taps/cuda/cupti/record_buffers.hpp"

namespace kerntap::cuda {
namespace {

constexpr std::array kActivities = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                    CUPTI_ACTIVITY_KIND_MEMSET};

/// Why CUPTI cannot be used.
struct Obstacle {
  kerntap_note_code code;
  std::string detail;

  /// Without the entry points, no launches are recorded at all.
  void note() const {
    if (!has_entry_points()) {
      kerntap_recorder_note(KERNTAP_BACKEND_CUDA, code, detail.c_str());
      return;
    }
    std::string cause = detail;
    if (code == KERNTAP_NOTE_GAVE_WAY) {
      cause = "another profiler is using CUPTI (" + detail + ')';
    } else if (code == KERNTAP_NOTE_NO_LIBRARY) {
      cause += " was not found. Install the CUDA toolkit's CUPTI, or set KERNTAP_CUPTI to its path";
    }
    kerntap_recorder_note(KERNTAP_BACKEND_CUDA, KERNTAP_NOTE_UNTIMED, cause.c_str());
  }
};

std::optional<Obstacle> obstacle_in(const char* function, CUptiResult status) {
  if (status == CUPTI_SUCCESS) {
    return std::nullopt;
  }
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    return Obstacle{KERNTAP_NOTE_GAVE_WAY, function};
  }
  const char* name = "an unknown error";
  cupti().cuptiGetResultString(status, &name);
  return Obstacle{KERNTAP_NOTE_CALL_FAILED, std::string(function) + " gave " + name};
}

/// Whether a profiler that does not subscribe is already collecting kernel records. CUPTI has no
/// query for that, but it refuses serialized kernel records while concurrent ones are on.
bool kernel_records_are_taken() {
  const CUptiResult status = cupti().cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL);
  if (status == CUPTI_SUCCESS) {
    cupti().cuptiActivityDisable(CUPTI_ACTIVITY_KIND_KERNEL);
  }
  return status == CUPTI_ERROR_NOT_COMPATIBLE;
}

bool begins_v2_session(std::string_view function) {
  return function.ends_with("_v2") || function == "cuptiIsTracingSessionRunning";
}

/// The tap's use of CUPTI. No callback takes its lock.
class Client {
 public:
  /// Subscribes, and with `wants_records` also starts timing. What goes wrong is noted.
  void start(bool wants_records) {
    // The library is loaded without the lock, since a profiler may start in a library's
    // constructor.
    const std::optional<Obstacle> missing = is_closed() ? std::nullopt : load();
    const std::scoped_lock lock(mutex_);
    if (!obstacle_) {
      obstacle_ = missing ? missing : connect(wants_records);
    }
    if (const std::optional<Obstacle> obstacle = obstacle_) {
      disconnect();
      if (!std::exchange(has_noted_obstacle_, true)) {
        obstacle->note();
      }
    }
  }

  void update() {
    if (is_light() && !are_launches_timed && kerntap_recorder_wants_times() != 0) {
      start(true);
    }
    const std::scoped_lock lock(mutex_);
    if (is_light() && kerntap_recorder_wants_times() == 0 && !are_launches_timed.exchange(false)) {
      stop_records();  // It comes a period late, so that the last timed calls still get theirs.
      if (has_entry_points()) {
        unsubscribe();
      }
    }
    if (has_buffers_) {
      clock_pairs_.update();
      cupti().cuptiActivityFlushAll(0);
    }
  }

  void collect_all() {
    if (has_buffers_) {
      cupti().cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
  }

  /// The tap never uses CUPTI again.
  void close(const Obstacle& obstacle, bool is_for_v2) {
    const std::scoped_lock lock(mutex_);
    if (obstacle_) {
      return;
    }
    obstacle_ = obstacle;
    // In light mode, the note waits until someone asks for times.
    has_noted_obstacle_ = subscriber_ != nullptr;
    if (subscriber_ != nullptr && !has_entry_points()) {
      probes::collect_last();
    }
    disconnect();
    // CUPTI refuses its _v2 interface in a process that has used the older one, as the tap has.
    // Only a full teardown makes it forget that.
    if (const auto finalize = finalize_.load(); is_for_v2 && finalize != nullptr) {
      finalize();
    }
    if (has_noted_obstacle_) {
      obstacle.note();
    }
  }

 private:
  bool is_closed() {
    const std::scoped_lock lock(mutex_);
    return obstacle_.has_value();
  }

  std::optional<Obstacle> load() {
    if (is_loaded_) {
      return std::nullopt;
    }
    const int version = driver_version();
    is_programs_own_ = !loaded_cupti().empty();
    void* library = open_cupti(version);
    if (library == nullptr) {
      return Obstacle{KERNTAP_NOTE_NO_LIBRARY, "libcupti.so." + std::to_string(version / 1000)};
    }
    if (const char* missing = load_cupti(library)) {
      return Obstacle{KERNTAP_NOTE_CALL_FAILED, loaded_cupti() + " lacks " + missing};
    }
    if (dlsym(library, "cuptiActivityEnable_v2") != nullptr) {
      finalize_ = reinterpret_cast<decltype(&cuptiFinalize)>(dlsym(library, "cuptiFinalize"));
    }
    is_loaded_ = true;
    return std::nullopt;
  }

  std::optional<Obstacle> connect(bool wants_records) {
    if (CUpti_SubscriberHandle subscriber = nullptr; subscriber_ == nullptr) {
      if (auto obstacle = obstacle_in("cuptiSubscribe", subscribe(&subscriber))) {
        return obstacle;
      }
      subscriber_ = subscriber;
    }
    return wants_records ? start_records() : std::nullopt;
  }

  std::optional<Obstacle> start_records() {
    if (!has_buffers_) {
      if (is_programs_own_ && kernel_records_are_taken()) {
        return Obstacle{KERNTAP_NOTE_GAVE_WAY, "cuptiActivityEnable"};
      }
      if (auto obstacle =
              obstacle_in("cuptiActivityRegisterCallbacks",
                          cupti().cuptiActivityRegisterCallbacks(provide_buffer, receive_buffer))) {
        return obstacle;
      }
      has_buffers_ = true;
      promise_cleared_buffers(true);
      clock_pairs_.update();
    }
    has_records_ = true;
    for (const CUpti_ActivityKind kind : kActivities) {
      if (auto obstacle = obstacle_in("cuptiActivityEnable", cupti().cuptiActivityEnable(kind))) {
        return obstacle;
      }
    }
    are_launches_timed = true;
    return std::nullopt;
  }

  void stop_records() {
    if (std::exchange(has_records_, false)) {
      for (const CUpti_ActivityKind kind : kActivities) {
        cupti().cuptiActivityDisable(kind);
      }
    }
  }

  void unsubscribe() {
    if (subscriber_ != nullptr) {
      cupti().cuptiUnsubscribe(std::exchange(subscriber_, nullptr));
    }
  }

  void disconnect() {
    are_launches_timed = false;
    // The records end first, or a launch in between would get one that no call explains.
    stop_records();
    unsubscribe();
    collect_all();
    if (has_buffers_.exchange(false)) {
      promise_cleared_buffers(false);
    }
  }

  // Only `load` writes these three, which never runs on two threads at once.
  bool is_loaded_ = false;
  bool is_programs_own_ = false;
  /// It is set only if this CUPTI has the _v2 activity functions beside the older ones.
  std::atomic<decltype(&cuptiFinalize)> finalize_ = nullptr;

  std::mutex mutex_;
  std::optional<Obstacle> obstacle_;
  bool has_noted_obstacle_ = false;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::atomic<bool> has_buffers_ = false;  ///< Whether CUPTI hands its records to the tap.
  bool has_records_ = false;
  ClockPairs clock_pairs_;
};

}  // namespace

bool is_light() {
  static const bool light = std::getenv(format::kLightVariable) != nullptr;
  return light;
}

void start_cupti() {
  if (!is_light() || !has_entry_points()) {
    taps::immortal<Client>().start(!is_light());
  }
}

void leave_cupti_to_other_tool() {
  auto& client = taps::immortal<Client>();
  client.close({KERNTAP_NOTE_CALL_FAILED, "CUDA_INJECTION64_PATH names another profiler"}, false);
  if (!is_light()) {
    client.start(true);  // This notes why the times are missing.
  }
}

void update_timing() {
  taps::immortal<Client>().update();
}

void collect_all_records() {
  taps::immortal<Client>().collect_all();
}

void give_way(const char* function) {
  taps::immortal<Client>().close({KERNTAP_NOTE_GAVE_WAY, function}, begins_v2_session(function));
}

}  // namespace kerntap::cuda
