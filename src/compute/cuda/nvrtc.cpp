#include "compute/cuda/nvrtc.hpp"

#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "compute/cuda/api.hpp"
#include "compute/library.hpp"

namespace kerntap::compute::cuda {

#define KERNTAP_NVRTC_FUNCTIONS(X) \
  X(nvrtcCompileProgram)           \
  X(nvrtcCreateProgram)            \
  X(nvrtcDestroyProgram)           \
  X(nvrtcGetCUBIN)                 \
  X(nvrtcGetCUBINSize)             \
  X(nvrtcGetErrorString)           \
  X(nvrtcGetNumSupportedArchs)     \
  X(nvrtcGetPTX)                   \
  X(nvrtcGetPTXSize)               \
  X(nvrtcGetProgramLog)            \
  X(nvrtcGetProgramLogSize)        \
  X(nvrtcGetSupportedArchs)        \
  X(nvrtcVersion)

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
struct Nvrtc::Functions {
  explicit Functions(const Library& library) {
#define KERNTAP_LOAD(name) library.load(name, #name);
    KERNTAP_NVRTC_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
  }

  /// Finds the newest NVRTC whose code the driver can load.
  static Functions find() {
    if (const char* chosen = std::getenv("KERNTAP_NVRTC"); chosen != nullptr && *chosen != '\0') {
      return Functions(Library(chosen));
    }
    int version = 0;
    cuda::check(api().driver_version(&version));
    std::string reason;
    for (int major = version / 1000; major >= 12; --major) {
      for (const std::string& folder : toolkit_folders("lib64")) {
        try {
          return Functions(Library(fmt::format("{}libnvrtc.so.{}", folder, major)));
        } catch (const Unavailable& error) {
          reason = reason.empty() ? error.what() : reason;
        }
      }
    }
    throw Unavailable(fmt::format(
        "NVRTC is missing ({}); install the CUDA toolkit, or set KERNTAP_NVRTC to its library",
        reason));
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) {
      throw ComputeError(nvrtcGetErrorString(result));
    }
  }

  template <typename GetSize, typename Get>
  std::string output(nvrtcProgram program, GetSize get_size, Get get) const {
    size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(size > 0 ? get(program, bytes.data()) : NVRTC_SUCCESS);
    return bytes;
  }

#define KERNTAP_MEMBER(name) decltype(&::name) name = nullptr;
  KERNTAP_NVRTC_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

std::vector<std::string> toolkit_folders(const std::string& kind) {
  std::vector<std::string> folders = {""};
  for (const char* toolkit : std::array<const char*, 3>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (toolkit != nullptr) {
      folders.push_back(fmt::format("{}/{}/", toolkit, kind));
    }
  }
  return folders;
}

bool has_option(const std::vector<std::string>& options,
                std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(options, [names](const std::string& option) {
    return std::ranges::any_of(names,
                               [&](std::string_view name) { return option.starts_with(name); });
  });
}

Nvrtc::Nvrtc(int capability)
    : functions_(std::make_unique<Functions>(Functions::find())),
      target_(choose_target(capability)) {
  namespace fs = std::filesystem;
  const fs::path library = library_of(functions_->nvrtcVersion);
  // The headers lie in these places in a toolkit, and in NVIDIA's wheels from and before CUDA 13.
  for (const char* beside :
       {"../include", "../include/cccl", "../../cuda_runtime/include", "../../cuda_cccl/include"}) {
    if (const fs::path folder = (library.parent_path() / beside).lexically_normal();
        fs::is_directory(folder)) {
      headers_.push_back("-I" + folder.string());
    }
  }
  int major = 0;
  int minor = 0;
  functions_->nvrtcVersion(&major, &minor);
  has_own_cache_ = std::pair(major, minor) >= std::pair(12, 9);
  // NVRTC's version has no patch number, so its file stands in for that.
  identity_ = fmt::format("NVRTC {}.{} {} {} {}", major, minor, library.string(),
                          fs::file_size(library), target_);
}

Nvrtc::~Nvrtc() = default;

std::string Nvrtc::choose_target(int capability) const {
  int count = 0;
  functions_->check(functions_->nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(static_cast<size_t>(count));
  functions_->check(functions_->nvrtcGetSupportedArchs(known.data()));
  std::erase_if(known, [capability](int one) { return one > capability; });
  if (known.empty()) {
    throw Unavailable(fmt::format(
        "this NVRTC is too new for sm_{}; set KERNTAP_NVRTC to an older one", capability));
  }
  return fmt::format("-arch={}_{}", std::ranges::max(known) == capability ? "sm" : "compute",
                     std::ranges::max(known));
}

Nvrtc::Compiled Nvrtc::compile(const std::string& source, const std::string& name,
                               std::vector<std::string> options) const {
  const Functions& nvrtc = *functions_;
  nvrtcProgram program = nullptr;
  nvrtc.check(
      nvrtc.nvrtcCreateProgram(&program, source.c_str(), name.c_str(), 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(Functions::nvrtcDestroyProgram)> owner(
      &program, nvrtc.nvrtcDestroyProgram);
  if (!has_option(options, {"-arch", "--gpu-architecture"})) {
    options.push_back(target_);
  }
  if (!has_option(options, {"-std", "--std"})) {
    options.emplace_back("-std=c++20");
  }
  options.insert(options.end(), headers_.begin(), headers_.end());
  std::vector<const char*> pointers(options.size());
  std::ranges::transform(options, pointers.begin(), &std::string::c_str);
  const nvrtcResult result =
      nvrtc.nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
  std::string log = nvrtc.output(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
  log.erase(log.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  if (result != NVRTC_SUCCESS) {
    throw CompileError(nvrtc.nvrtcGetErrorString(result), log);
  }
  std::string image = nvrtc.output(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
  if (image.empty()) {
    image = nvrtc.output(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
  }
  return {std::move(log), std::move(image)};
}

}  // namespace kerntap::compute::cuda
