// Loads a vendor's library at run time, so that the runtime works on a machine that lacks it.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <string>

#include "kerntap/compute/error.hpp"

namespace kerntap::compute {

/// A vendor's library, which stays loaded.
class Library {
 public:
  explicit Library(const std::string& path, int binding = RTLD_NOW)
      : handle_(dlopen(path.c_str(), binding | RTLD_LOCAL)), path_(path) {
    if (handle_ == nullptr) {
      throw Unavailable(dlerror());
    }
  }

  template <typename Signature>
  void load(Signature*& function, const char* symbol) const {
    function = reinterpret_cast<Signature*>(dlsym(handle_, symbol));
    if (function == nullptr) {
      throw Unavailable(path_ + " is too old: it lacks " + symbol);
    }
  }

 private:
  void* handle_;
  std::string path_;
};

/// The library that holds `function`.
template <typename Signature>
std::filesystem::path library_of(Signature* function) {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(function), &found);
  return std::filesystem::weakly_canonical(found.dli_fname);
}

}  // namespace kerntap::compute
