#include "taps/cuda/find_cupti.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <array>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

namespace kerntap::cuda {
namespace {

constexpr int kOldestMajor = 12;
constexpr int kNewestKnownMajor = 13;

/// Those of NVIDIA's wheels in the Python environment that this tap was installed into.
void add_wheel_folders(std::vector<std::string>& folders) {
  Dl_info tap{};
  dladdr(reinterpret_cast<void*>(&add_wheel_folders), &tap);
  const std::string_view path = tap.dli_fname;
  std::string pattern;
  for (const char letter : path.substr(0, path.rfind('/'))) {
    pattern += letter == '/' ? std::string("/") : std::string{'\\', letter};
  }
  pattern += "/../python3*/*-packages/nvidia/cu*/lib/";
  glob_t found{};
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    const std::span paths(found.gl_pathv, found.gl_pathc);
    folders.insert(folders.end(), paths.begin(), paths.end());
  }
  globfree(&found);
}

std::vector<std::string> folders_to_search() {
  std::vector<std::string> folders;
  hook::for_each_loaded_object([&folders](const hook::LoadedObject& object) {
    const std::string_view name = object.file_name();
    if (name.starts_with("libcudart") || name.starts_with("libnvrtc") ||
        name.starts_with("libcublas")) {
      const std::string folder = object.path().substr(0, object.path().size() - name.size());
      // NVIDIA's wheels share one folder from CUDA 13 on, and had one each before.
      folders.insert(folders.end(),
                     {folder, folder + "../../cuda_cupti/lib/", folder + "../extras/CUPTI/lib64/"});
    }
  });
  add_wheel_folders(folders);
  folders.emplace_back();  // The dynamic loader's own search.
  const std::array<const char*, 3> toolkits = {std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                                               "/usr/local/cuda"};
  for (const char* toolkit : toolkits) {
    if (toolkit != nullptr) {
      folders.push_back(std::string(toolkit) + "/lib64/");
      folders.push_back(std::string(toolkit) + "/extras/CUPTI/lib64/");
    }
  }
  return folders;
}

}  // namespace

bool is_cupti(const hook::LoadedObject& object) {
  return object.file_name().starts_with("libcupti") &&
         object.find_function("cuptiSubscribe") != nullptr;
}

std::string loaded_cupti() {
  std::string loaded;
  hook::for_each_loaded_object([&loaded](const hook::LoadedObject& object) {
    if (loaded.empty() && is_cupti(object)) {
      loaded = object.path();
    }
  });
  return loaded;
}

void* open_cupti(int driver_version) {
  if (const std::string loaded = loaded_cupti(); !loaded.empty()) {
    return dlopen(loaded.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  }
  if (const char* chosen = std::getenv("KERNTAP_CUPTI")) {
    return dlopen(chosen, RTLD_LAZY);
  }
  const int newest = driver_version > 0 ? driver_version / 1000 : kNewestKnownMajor;
  for (const std::string& folder : folders_to_search()) {
    for (int major = newest; major >= kOldestMajor; --major) {
      const std::string path = folder + "libcupti.so." + std::to_string(major);
      if (void* library = dlopen(path.c_str(), RTLD_LAZY)) {
        return library;
      }
    }
  }
  return nullptr;
}

}  // namespace kerntap::cuda
