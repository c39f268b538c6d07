#include "taps/opencl/entry/routes.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "probes/capture/chooser.hpp"
#include "probes/hooks.hpp"
#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/hook/redirect.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/host_calls.hpp"
#include "taps/opencl/queues/unseen.hpp"

namespace kerntap::opencl {
namespace {

constexpr size_t kEntries = sizeof(Dispatch) / sizeof(void*);

/// The tap knows the functions up to OpenCL 3.1, which added one query after those of 3.0.
constexpr size_t kKnownEntries =
    (offsetof(Dispatch, clSetContextDestructorCallback) / sizeof(void*)) + 2;
constexpr const char* kFirstUnknownVersion = "OpenCL 3.2";

struct Driver {
  Dispatch* table = nullptr;
  size_t entries = 0;
  Dispatch original{};
};

struct Routes {
  std::mutex mutex;
  std::atomic<bool> layered = false;
  Dispatch after_layer{};
  std::list<std::vector<void*>> layer_tables;  ///< There is one for each loader.
  std::array<Driver, 32> drivers;
  std::atomic<size_t> driver_count = 0;
  std::atomic<bool> drivers_in_use = false;
};

Dispatch* table_of(const void* handle) {
  return *static_cast<Dispatch* const*>(handle);
}

/// A driver's table ends with the functions of the OpenCL version that it implements.
size_t table_entries(const std::string& version) {
  size_t bytes = offsetof(Dispatch, clCreateSubDevicesEXT);
  if (version >= "OpenCL 3.0") {
    bytes = offsetof(Dispatch, clSetContextDestructorCallback);
  } else if (version >= "OpenCL 2.2") {
    bytes = offsetof(Dispatch, clCreateBufferWithProperties);
  } else if (version >= "OpenCL 2.1") {
    bytes = offsetof(Dispatch, clSetProgramReleaseCallback);
  } else if (version >= "OpenCL 2.0") {
    bytes = offsetof(Dispatch, clGetKernelSubGroupInfoKHR);
  } else if (version >= "OpenCL 1.2") {
    bytes = offsetof(Dispatch, clGetDeviceIDsFromD3D11KHR);
  }
  return bytes / sizeof(void*);
}

/// Copies from `source` the entries that both the tap and the driver have.
void fill_tapped_entries(const Driver& driver, const Dispatch& source) {
  const auto words = [](const Dispatch& table) {
    return reinterpret_cast<const uintptr_t*>(&table);
  };
  for (size_t entry = 0; entry < driver.entries; ++entry) {
    if (words(tap_handlers().table)[entry] != 0 && words(driver.original)[entry] != 0) {
      hook::overwrite(reinterpret_cast<uintptr_t*>(driver.table) + entry, words(source)[entry]);
    }
  }
}

/// The tap outlives a dlclose of the loader, and goes on calling the functions in its table.
void keep_loaded(const Dispatch& table) {
  if (Dl_info owner{}; dladdr(reinterpret_cast<void*>(table.clGetPlatformIDs), &owner) != 0) {
    dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

const void* library_of(const void* address) {
  Dl_info owner{};
  return dladdr(address, &owner) != 0 ? owner.dli_fbase : nullptr;
}

/// Stands for the clGetExtensionFunctionAddress that a loader or a driver exports.
void* look_up_in_library(const Target& target, const char* name) {
  void* function = target.call<void*>(name);
  auto& routes = taps::immortal<Routes>();
  if (function == nullptr || routes.layered) {
    return function;
  }
  for (const Driver& driver : std::span(routes.drivers).first(routes.driver_count)) {
    const void* library = library_of(reinterpret_cast<void*>(driver.original.clGetPlatformInfo));
    if (library == library_of(function) || library == library_of(target.function)) {
      return cover_extension(driver.original, name, function);
    }
  }
  return function;  // It is the loader's own, and calls a driver through its table.
}

}  // namespace

const Handlers& tap_handlers() {
  static const Handlers& all = *[] {
    Handlers& handlers = *new Handlers;  // Calls go on while the process exits.
    add_queue_handlers(handlers);
    add_event_handlers(handlers);
    add_kernel_handlers(handlers);
    add_launch_handlers(handlers);
    add_transfer_handlers(handlers);
    add_memory_handlers(handlers);
    if (probes::is_capturing_on()) {
      add_sampler_handlers(handlers);
    }
    add_program_handlers(handlers);
    add_build_handlers(handlers);
    add_twin_handlers(handlers);
    add_command_buffer_handlers(handlers);
    add_mutable_command_handlers(handlers);
    add_unseen_handlers(handlers);
    add_lookup_handlers(handlers);
    time_allocations(handlers);
    return &handlers;
  }();
  return all;
}

const Dispatch& next_table(const void* handle) {
  auto& routes = taps::immortal<Routes>();
  if (routes.layered.load(std::memory_order_acquire)) {
    return routes.after_layer;
  }
  if (!routes.drivers_in_use.load(std::memory_order_relaxed)) {
    routes.drivers_in_use = true;
  }
  // A handler is reached only through a table that was filled, so the last one needs no test.
  size_t index = 0;
  while (handle != nullptr && index + 1 < routes.driver_count &&
         routes.drivers[index].table != table_of(handle)) {
    ++index;
  }
  return routes.drivers[index].original;
}

void attach_to_driver(cl_platform_id platform) {
  auto& routes = taps::immortal<Routes>();
  const std::scoped_lock lock(routes.mutex);
  Dispatch* table = table_of(platform);
  if (routes.layered || routes.driver_count == routes.drivers.size() ||
      std::ranges::count(routes.drivers, table, &Driver::table) > 0) {
    return;
  }
  Driver& driver = routes.drivers[routes.driver_count];
  driver.table = table;
  const std::string version = query_text(table->clGetPlatformInfo, platform, CL_PLATFORM_VERSION);
  driver.entries = table_entries(version);
  if (version >= kFirstUnknownVersion) {
    // Nothing says where its table ends, so its newer functions cannot be covered.
    kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK, 1);
  }
  std::memcpy(&driver.original, table, driver.entries * sizeof(void*));
  ++routes.driver_count;
  fill_tapped_entries(driver, tap_handlers().table);
  const std::string name = query_text(table->clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  kerntap_recorder_note(KERNTAP_BACKEND_OPENCL, KERNTAP_NOTE_ATTACHED,
                        ("the driver of " + name).c_str());
}

void attach_to_lookup(const void* address_in_library) {
  constexpr const char* kName = "clGetExtensionFunctionAddress";
  if (taps::immortal<Routes>().layered) {
    return;
  }
  hook::for_each_loaded_object([address_in_library](const hook::LoadedObject& library) {
    if (library.protection_at(reinterpret_cast<uintptr_t>(address_in_library)) == 0) {
      return;
    }
    if (void* own = hook::function_address(library, kName)) {
      hook::redirect(library, kName,
                     stub_for(tap_handlers().table, kName, own, kTyped<look_up_in_library>));
    }
  });
}

std::span<void* const> attach_as_layer(const Dispatch& next, size_t entries) {
  auto& routes = taps::immortal<Routes>();
  const std::scoped_lock lock(routes.mutex);
  // The loader skips the layer wherever its table has a null entry.
  std::vector<void*>& table = routes.layer_tables.emplace_back(std::max(entries, kEntries));
  if (routes.drivers_in_use) {
    // The tap already sees another loader's calls, and will see this one's the same way.
    return table;
  }
  if (!routes.layered) {
    // A loader may offer both routes. The layer is the supported one, and one is enough.
    for (size_t index = 0; index < routes.driver_count; ++index) {
      fill_tapped_entries(routes.drivers[index], routes.drivers[index].original);
    }
    keep_loaded(next);
    std::memcpy(&routes.after_layer, &next, std::min(entries, kEntries) * sizeof(void*));
    routes.layered = true;
    kerntap_recorder_note(KERNTAP_BACKEND_OPENCL, KERNTAP_NOTE_ATTACHED, "a loader's layer");
  }
  std::memcpy(static_cast<void*>(table.data()), &tap_handlers().table, sizeof(Dispatch));
  for (size_t entry = kKnownEntries; entry < entries; ++entry) {
    table[entry] =
        cover_newer_entry(routes.after_layer, reinterpret_cast<void* const*>(&next)[entry]);
  }
  return table;
}

}  // namespace kerntap::opencl
