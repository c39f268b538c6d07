// Compiles CUDA source with NVRTC, which it finds and loads at run time.
#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

#include "compute/cuda/parts.hpp"
#include "compute/library.hpp"
#include "compute/programs/includes.hpp"

namespace kerntap::compute::cuda {
namespace {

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
struct Nvrtc {
  explicit Nvrtc(const Library& library) {
#define KERNTAP_LOAD(name) library.load(name, #name);
    KERNTAP_NVRTC_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
  }

#define KERNTAP_MEMBER(name) decltype(&::name) name = nullptr;
  KERNTAP_NVRTC_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

/// Finds the newest NVRTC whose code the driver can load.
Nvrtc find_nvrtc() {
  if (const char* chosen = std::getenv("KERNTAP_NVRTC"); chosen != nullptr && *chosen != '\0') {
    return Nvrtc(Library(chosen));
  }
  int version = 0;
  check(api().driver_version(&version));
  std::vector<std::string> folders = {""};
  for (const char* toolkit : std::array<const char*, 3>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    folders.push_back(toolkit != nullptr ? std::string(toolkit) + "/lib64/" : "");
  }
  std::string reason;
  for (int major = version / 1000; major >= 12; --major) {
    for (const std::string& folder : folders) {
      try {
        return Nvrtc(Library(fmt::format("{}libnvrtc.so.{}", folder, major)));
      } catch (const Unavailable& error) {
        reason = reason.empty() ? error.what() : reason;
      }
    }
  }
  throw Unavailable(fmt::format(
      "NVRTC is missing ({}); install the CUDA toolkit, or set KERNTAP_NVRTC to its library",
      reason));
}

class NvrtcCompiler final : public Compiler {
 public:
  explicit NvrtcCompiler(const Context& context)
      : context_(context), nvrtc_(find_nvrtc()), target_(choose_target()) {
    namespace fs = std::filesystem;
    const fs::path library = library_of(nvrtc_.nvrtcVersion);
    // In a toolkit, and in NVIDIA's wheels from and before CUDA 13.
    for (const char* beside : {"../include", "../include/cccl", "../../cuda_runtime/include",
                               "../../cuda_cccl/include"}) {
      if (const fs::path folder = (library.parent_path() / beside).lexically_normal();
          fs::is_directory(folder)) {
        headers_.push_back("-I" + folder.string());
      }
    }
    int major = 0;
    int minor = 0;
    nvrtc_.nvrtcVersion(&major, &minor);
    has_own_cache_ = std::pair(major, minor) >= std::pair(12, 9);
    // NVRTC's version has no patch number, so its file stands in for that.
    identity_ = fmt::format("NVRTC {}.{} {} {} {}", major, minor, library.string(),
                            fs::file_size(library), target_);
  }

  [[nodiscard]] const char* name() const override { return "NVRTC"; }
  [[nodiscard]] std::string identity() const override { return identity_; }

  std::shared_ptr<Module> compile(const std::string& source, const std::string& options,
                                  Image* image) override {
    nvrtcProgram program = nullptr;
    check_nvrtc(
        nvrtc_.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(Nvrtc::nvrtcDestroyProgram)> owner(
        &program, nvrtc_.nvrtcDestroyProgram);
    std::vector<std::string> words = all_options(options);
    if (has_own_cache_ && image != nullptr) {
      // The image is kept anyway, and to open NVRTC's cache takes longer than to compile.
      words.emplace_back("--no-cache");
    }
    std::vector<const char*> pointers(words.size());
    std::ranges::transform(words, pointers.begin(), &std::string::c_str);
    const nvrtcResult result =
        nvrtc_.nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
    std::string log = output(program, nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
    log.erase(log.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
    if (result != NVRTC_SUCCESS) {
      throw CompileError(nvrtc_.nvrtcGetErrorString(result), log);
    }
    Image parts = {log, output(program, nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN)};
    if (parts[1].empty()) {
      parts[1] = output(program, nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX);
    }
    const std::shared_ptr<Module> module = load(parts, options);
    if (image != nullptr) {
      *image = std::move(parts);
    }
    return module;
  }

  std::shared_ptr<Module> load(const Image& image, const std::string& /*options*/) override {
    if (image.size() != 2) {
      return nullptr;
    }
    const std::shared_ptr<Module> module = load_module(context_, image[1]);
    module->log = image[0];
    return module;
  }

 private:
  void check_nvrtc(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) {
      throw ComputeError(nvrtc_.nvrtcGetErrorString(result));
    }
  }

  template <typename GetSize, typename Get>
  std::string output(nvrtcProgram program, GetSize get_size, Get get) const {
    size_t size = 0;
    check_nvrtc(get_size(program, &size));
    std::string bytes(size, '\0');
    check_nvrtc(size > 0 ? get(program, bytes.data()) : NVRTC_SUCCESS);
    return bytes;
  }

  /// Machine code, or PTX for a device that is newer than the compiler.
  [[nodiscard]] std::string choose_target() const {
    const auto own = static_cast<int>(
        (10 * attribute_of(context_.device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
        attribute_of(context_.device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    int count = 0;
    check_nvrtc(nvrtc_.nvrtcGetNumSupportedArchs(&count));
    std::vector<int> known(static_cast<size_t>(count));
    check_nvrtc(nvrtc_.nvrtcGetSupportedArchs(known.data()));
    std::erase_if(known, [own](int one) { return one > own; });
    if (known.empty()) {
      throw Unavailable(
          fmt::format("this NVRTC is too new for sm_{}; set KERNTAP_NVRTC to an older one", own));
    }
    return fmt::format("-arch={}_{}", std::ranges::max(known) == own ? "sm" : "compute",
                       std::ranges::max(known));
  }

  [[nodiscard]] std::vector<std::string> all_options(const std::string& options) const {
    std::vector<std::string> words = words_of(options);
    const auto lacks = [&words](std::string_view brief, std::string_view full) {
      return std::ranges::none_of(words, [=](const std::string& word) {
        return word.starts_with(brief) || word.starts_with(full);
      });
    };
    if (lacks("-arch", "--gpu-architecture")) {
      words.push_back(target_);
    }
    if (lacks("-std", "--std")) {
      words.emplace_back("-std=c++20");
    }
    words.insert(words.end(), headers_.begin(), headers_.end());
    return words;
  }

  const Context& context_;
  Nvrtc nvrtc_;
  std::string target_;
  std::string identity_;
  bool has_own_cache_ = false;
  std::vector<std::string> headers_;
};

}  // namespace

std::unique_ptr<Compiler> make_compiler(const Context& context) {
  return std::make_unique<NvrtcCompiler>(context);
}

}  // namespace kerntap::compute::cuda
