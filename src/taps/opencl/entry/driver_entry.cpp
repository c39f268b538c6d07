// The tap's entry point under loaders that ignore layers, such as the CUDA toolkit's.
// OCL_ICD_FILENAMES makes the loader take this library for a driver. When the loader asks for its
// platforms, it attaches to the real drivers and reports none of its own, so the program sees no
// difference.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "format/settings.hpp"
#include "record/recorder.h"
#include "taps/common/matching_paths.hpp"
#include "taps/common/survive.hpp"
#include "taps/common/whole_file.hpp"
#include "taps/opencl/entry/path_list.hpp"
#include "taps/opencl/entry/routes.hpp"

namespace kerntap::opencl {
namespace {

constexpr const char* kListPlatforms = "clIcdGetPlatformIDsKHR";

std::string first_line(const std::string& path) {
  const std::string line = taps::read_whole_file(path);
  return line.substr(0, line.find_first_of(std::string_view("\r\n\0", 3)));
}

/// The libraries that a Khronos loader takes for drivers.
std::vector<std::string> driver_libraries() {
  auto [libraries, was_split] = PathList("OCL_ICD_FILENAMES", format::kOpenClDriversVariable);
  if (was_split) {
    // The loader has cut the variable short. Child processes must get its first entry, as they
    // would untraced, and this library, which is the last.
    setenv("OCL_ICD_FILENAMES", (libraries.front() + ':' + libraries.back()).c_str(), 1);
  }
  const char* folder = std::getenv("OCL_ICD_VENDORS");
  for (const std::string& path : taps::matching_paths(
           folder != nullptr ? folder : "/etc/OpenCL/vendors", "*.icd", GLOB_NOSORT)) {
    libraries.push_back(first_line(path));
  }
  return libraries;
}

cl_int CL_API_CALL list_no_platforms(cl_uint entries, cl_platform_id* platforms, cl_uint* count);

void attach_to_library(const std::string& path) {
  void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_NOW);
  void* lookup = library != nullptr ? dlsym(library, "clGetExtensionFunctionAddress") : nullptr;
  if (lookup == nullptr) {
    dlerror();  // The program must not find the tap's error there.
    return;
  }
  const auto list = reinterpret_cast<decltype(&list_no_platforms)>(
      reinterpret_cast<void* (*)(const char*)>(lookup)(kListPlatforms));
  cl_uint count = 0;
  if (list == nullptr || list(0, nullptr, &count) != CL_SUCCESS) {
    return;
  }
  std::vector<cl_platform_id> platforms(count);
  if (list(count, platforms.data(), nullptr) == CL_SUCCESS) {
    for (cl_platform_id platform : platforms) {
      attach_to_driver(platform);
    }
    if (count > 0) {
      attach_to_lookup(lookup);
    }
  }
}

cl_int CL_API_CALL list_no_platforms(cl_uint /*entries*/, cl_platform_id* /*platforms*/,
                                     cl_uint* count) {
  thread_local bool listing = false;  // This library is itself on the list.
  if (!listing && kerntap_recorder_enabled() != 0) {
    listing = true;
    const void* in_loader = __builtin_return_address(0);
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [in_loader] {
      attach_to_lookup(in_loader);
      for (const std::string& path : driver_libraries()) {
        attach_to_library(path);
      }
    });
    listing = false;
  }
  if (count != nullptr) {
    *count = 0;
  }
  return CL_PLATFORM_NOT_FOUND_KHR;
}

}  // namespace
}  // namespace kerntap::opencl

extern "C" __attribute__((visibility("default"))) void* clGetExtensionFunctionAddress(
    const char* func_name) {
  return std::strcmp(func_name, kerntap::opencl::kListPlatforms) == 0
             ? reinterpret_cast<void*>(kerntap::opencl::list_no_platforms)
             : nullptr;
}
