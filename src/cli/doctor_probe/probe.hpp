// kerntap-probe launches one kernel on a back end, for `kerntap doctor` to trace. It is a program
// of its own, so that a driver that crashes or hangs takes only it along. It needs no vendor
// header.
#pragma once

#include <dlfcn.h>

#include <string>

namespace kerntap::probe {

// Its exit statuses besides 0. With either, it prints the problem and then the remedy.
inline constexpr int kFailed = 1;
inline constexpr int kAbsent = 3;

struct Verdict {
  int status = 0;
  std::string problem;
  std::string remedy;
};

/// A vendor's library, whose functions are called by name.
class Library {
 public:
  explicit Library(const char* name) : handle_(dlopen(name, RTLD_NOW)) {}

  [[nodiscard]] bool found() const { return handle_ != nullptr; }

  /// Each argument must have its parameter's size. A missing function gives `missing`.
  template <typename Result, typename... Arguments>
  Result call(Result missing, const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<Result (*)(Arguments...)>(dlsym(handle_, name));
    return function != nullptr ? function(arguments...) : missing;
  }

 private:
  void* handle_;
};

Verdict probe_blas();
Verdict probe_cuda();
Verdict probe_opencl();

}  // namespace kerntap::probe
