#include "taps/cuda/cupti/find_cupti.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "format/settings.hpp"
#include "taps/common/matching_paths.hpp"
#include "taps/common/own_path.hpp"

namespace kerntap::cuda {
namespace {

constexpr int kOldestMajor = 12;
constexpr int kNewestKnownMajor = 13;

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
  // NVIDIA's wheels in the Python environment that this tap was installed into.
  const std::vector<std::string> wheels =
      taps::matching_paths(taps::own_folder(), "../python3*/*-packages/nvidia/cu*/lib/");
  folders.insert(folders.end(), wheels.begin(), wheels.end());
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
  if (const char* chosen = std::getenv(format::kCuptiVariable)) {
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
