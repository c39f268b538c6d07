#include "compute/registry.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "compute/float_mode.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap::compute {
namespace {

constexpr std::array kPlatforms = {&kCpuPlatform, &kCudaPlatform, &kOpenClPlatform};

struct Registry {
  std::mutex mutex;
  std::map<std::string, DeviceState*, std::less<>> open;
};

Registry& registry() {
  static Registry& all = *[] {
    pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
                   [] {
                     for (const auto& [id, device] : std::exchange(registry().open, {})) {
                       device->mark_inherited();
                     }
                     registry().mutex.unlock();
                   });
    return new Registry;
  }();
  return all;
}

std::vector<DeviceInfo> devices_of(const Platform& platform) {
  static std::array<std::atomic<pid_t>, kPlatforms.size()> starters{};
  std::atomic<pid_t>& starter = starters.at(
      static_cast<size_t>(std::ranges::find(kPlatforms, &platform) - kPlatforms.begin()));
  if (&platform != &kCpuPlatform && starter != 0 && starter != getpid()) {
    throw Unavailable("its driver was started before a fork, and does not survive one");
  }
  std::vector<DeviceInfo> devices = platform.list();
  starter = getpid();
  for (unsigned index = 0; DeviceInfo& device : devices) {
    device.index = index++;
    device.id =
        &platform == &kCpuPlatform ? "cpu" : fmt::format("{}:{}", platform.name, device.index);
  }
  return devices;
}

std::vector<DeviceInfo> devices_if_any(const Platform& platform) {
  try {
    return devices_of(platform);
  } catch (const Unavailable&) {
    return {};
  }
}

/// The first GPU, or else the first device.
const DeviceInfo& best_of(const std::vector<DeviceInfo>& devices) {
  return *std::ranges::max_element(devices, {}, &DeviceInfo::is_gpu);
}

DeviceInfo best_device() {
  for (const Platform* platform : {&kCudaPlatform, &kOpenClPlatform}) {
    const std::vector<DeviceInfo> devices = devices_if_any(*platform);
    if (!devices.empty() && best_of(devices).is_gpu) {
      return best_of(devices);
    }
  }
  return devices_of(kCpuPlatform).front();
}

DeviceInfo device_named(std::string_view typed) {
  std::string id;
  for (const unsigned char letter : typed) {
    id.append(std::isspace(letter) != 0 ? 0 : 1, static_cast<char>(std::tolower(letter)));
  }
  const std::string kind = id.substr(0, id.find(':'));
  const auto* platform = std::ranges::find(kPlatforms, kind, &Platform::name);
  if (platform == kPlatforms.end()) {
    throw Unavailable("there is no such kind of device");
  }
  const std::vector<DeviceInfo> devices = devices_of(**platform);
  for (const DeviceInfo& device : devices) {
    if (id == fmt::format("{}:{}", kind, device.index)) {
      return device;
    }
  }
  if (id != kind || devices.empty()) {
    throw Unavailable("there is no such device");
  }
  return best_of(devices);
}

DeviceInfo find_device(std::string_view id) {
  const char* chosen = id.empty() ? std::getenv("KERNTAP_DEVICE") : nullptr;
  id = chosen != nullptr ? chosen : id;
  try {
    return id.empty() ? best_device() : device_named(id);
  } catch (const Unavailable& error) {
    std::string others;
    for (const DeviceInfo& device : list_devices()) {
      others += (others.empty() ? "" : ", ") + device.id;
    }
    throw Unavailable(fmt::format("cannot open '{}'{}: {}; this machine has {}", id,
                                  chosen != nullptr ? " (from KERNTAP_DEVICE)" : "", error.what(),
                                  others));
  }
}

void drain_all() {
  if (QueueState::is_inside_any()) {
    return;  // A kernel called exit.
  }
  std::unique_lock lock(registry().mutex);
  const auto devices = registry().open;
  lock.unlock();
  for (const auto& [id, device] : devices) {
    device->drain();
  }
}

/// `exit` destroys the main thread's own objects before any static one, such as a kernel's data or
/// the tables of a driver's compiler.
struct DrainAtExit {
  ~DrainAtExit() {
    if (gettid() == getpid()) {
      drain_all();
    }
  }
};

}  // namespace

std::vector<DeviceInfo> list_devices() {
  const ScopedFloatMode default_mode({});
  std::vector<DeviceInfo> all;
  for (const Platform* platform : kPlatforms) {
    std::ranges::move(devices_if_any(*platform), std::back_inserter(all));
  }
  return all;
}

DeviceState& open_device(std::string_view id) {
  const ScopedFloatMode default_mode({});  // The threads that a driver starts inherit it.
  const DeviceInfo info = find_device(id);
  const std::scoped_lock lock(registry().mutex);
  auto known = registry().open.find(info.id);
  if (known == registry().open.end()) {
    DeviceState* device =
        on_behalf_of([&info] { return "cannot open " + info.id; },
                     [&info] {
                       return new DeviceState(
                           info, kPlatforms.at(static_cast<size_t>(info.backend))->open(info));
                     });
    known = registry().open.emplace(info.id, device).first;
    std::ignore = std::atexit(drain_all);
    static thread_local const DrainAtExit before_statics;
  }
  return *known->second;
}

}  // namespace kerntap::compute
