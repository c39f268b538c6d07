// Lists the loaded objects. Of the C library this calls only dl_iterate_phdr, so the watcher can
// use it.
#pragma once

#include <link.h>

#include <cstdint>

namespace kerntap::hook {

/// Calls `visit` with the dl_phdr_info of each loaded object, while none can be unloaded. It must
/// not call dlopen.
template <typename Visit>
void for_each_object_info(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* context) {
        (*static_cast<Visit*>(context))(*info);
        return 0;
      },
      &visit);
}

struct LoadCounts {
  uint64_t loads;
  uint64_t unloads;
};

/// How many libraries the process has ever loaded and unloaded. Every object's info has these
/// counts, so it stops at the first.
inline LoadCounts load_counts() {
  LoadCounts counts{};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* context) {
        *static_cast<LoadCounts*>(context) = {info->dlpi_adds, info->dlpi_subs};
        return 1;
      },
      &counts);
  return counts;
}

/// Finds the shared libraries that were loaded since it last looked.
class NewLibraries {
 public:
  /// After an unload it may also visit some that it has visited before.
  template <typename Visit>
  void visit(Visit visit) {
    const uint64_t added = load_counts().loads;
    const uint64_t fresh = added - added_;
    added_ = added;
    if (fresh == 0) {
      return;
    }
    uint64_t loaded = 0;
    for_each_object_info([&loaded](const dl_phdr_info& /*info*/) { ++loaded; });
    // The loader appends to its list, which begins with the program.
    uint64_t index = 0;
    for_each_object_info([&](const dl_phdr_info& info) {
      if (index > 0 && index + fresh >= loaded) {
        visit(info);
      }
      ++index;
    });
  }

 private:
  uint64_t added_ = 0;
};

}  // namespace kerntap::hook
