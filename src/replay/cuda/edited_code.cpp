#include "replay/cuda/edited_code.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "compute/cuda/nvrtc.hpp"
#include "compute/programs/includes.hpp"
#include "compute/whole_file.hpp"
#include "format/name_pattern.hpp"
#include "read/symbols/symbol.hpp"

namespace kerntap::replay::cuda {
namespace {

namespace fs = std::filesystem;

/// A private folder that is removed with this object.
struct ScratchFolder {
  ScratchFolder() {
    if (mkdtemp(path.data()) == nullptr) {
      throw ReplayError(path + ": cannot be made; set TMPDIR to a folder that can be written");
    }
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path = fs::temp_directory_path() / "kerntap-replay-XXXXXX";
};

/// Returns nothing if no nvcc can be started.
std::optional<std::string> compile_with_nvcc(const Edit& edit, int capability) {
  const ScratchFolder scratch;
  const std::string cubin = scratch.path + "/kernel.cubin";
  const std::string log = scratch.path + "/log";
  std::vector<std::string> words = compute::words_of(edit.compile_options.value_or(""));
  if (!compute::cuda::has_option(words, {"-arch", "--gpu-architecture", "-gencode"})) {
    words.push_back(fmt::format("-arch=sm_{}", capability));
  }
  if (!compute::cuda::has_option(words, {"-G", "--device-debug"})) {
    words.emplace_back("-lineinfo");
  }
  words.insert(words.begin(), {"nvcc", "-cubin", "-x", "cu", "-o", cubin, fs::absolute(edit.code)});
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const bool has_started =
      std::ranges::any_of(compute::cuda::toolkit_folders("bin"), [&](const std::string& folder) {
        // nvcc finds its own tools by the name that it is called with.
        std::string program = folder + "nvcc";
        pointers.front() = program.data();
        return posix_spawnp(&child, program.c_str(), &actions, nullptr, pointers.data(), environ) ==
               0;
      });
  posix_spawn_file_actions_destroy(&actions);
  if (!has_started) {
    return std::nullopt;
  }
  if (int status = 0; waitpid(child, &status, 0) != child || status != 0) {
    throw CompileError(edit.code.string() + " does not compile", compute::whole_file(log));
  }
  return compute::whole_file(cubin);
}

std::vector<uint64_t> parameter_sizes(CUfunction function) {
  std::vector<uint64_t> sizes;
  size_t offset = 0;
  for (size_t size = 0; api().parameter(function, sizes.size(), &offset, &size) == CUDA_SUCCESS;) {
    sizes.push_back(size);
  }
  return sizes;
}

std::map<std::string, CUfunction> kernels_in(CUmodule module) {
  unsigned count = 0;
  require(api().function_count(&count, module), "listing the edited kernels");
  std::vector<CUfunction> functions(count);
  api().functions(functions.data(), count, module);
  std::map<std::string, CUfunction> kernels;
  for (CUfunction function : functions) {
    // Looking it up by its name makes the driver load it.
    if (const char* name = nullptr; api().function_name(&name, function) == CUDA_SUCCESS &&
                                    api().function(&function, module, name) == CUDA_SUCCESS) {
      kernels.emplace(name, function);
    }
  }
  return kernels;
}

}  // namespace

std::string image_of_edit(const Edit& edit, int capability) {
  if (edit.code.empty()) {
    throw ReplayError("a CUDA capture has no source, so --compile-options needs --code");
  }
  std::string bytes = read_code(edit.code);
  // A cubin or a fatbin has zeros in its header, and every PTX file has these two directives.
  if (bytes.find('\0') < bytes.size() - 1 ||
      (bytes.find(".address_size") != std::string::npos && edit.code.extension() != ".cu")) {
    if (edit.compile_options) {
      throw ReplayError(edit.code.string() +
                        " is compiled already, so it takes no --compile-options");
    }
    return bytes;
  }
  if (std::optional<std::string> cubin = compile_with_nvcc(edit, capability)) {
    return std::move(*cubin);
  }
  std::vector<std::string> options = compute::words_of(edit.compile_options.value_or(""));
  options.insert(options.end(),
                 {"-lineinfo", "-I" + fs::absolute(edit.code).parent_path().string()});
  return compute::cuda::Nvrtc(capability).compile(bytes, edit.code, std::move(options)).image;
}

CUfunction find_edited_kernel(CUmodule module, const Job& job) {
  const capture::Start& start = job.capture.start;
  const Edit& edit = job.request.edit;
  const std::map<std::string, CUfunction> kernels = kernels_in(module);
  const std::string wanted = edit.entry.empty() ? read::demangle(start.symbol).name : edit.entry;
  const std::string& symbol = edit.entry.empty() ? start.symbol : edit.entry;
  std::vector<std::string> names;
  std::vector<CUfunction> named;
  for (const auto& [one, function] : kernels) {
    names.push_back(read::demangle(one).name);
    if (names.back() == wanted || (!edit.entry.empty() && format::symbol_matches(wanted, one))) {
      named.push_back(function);
    }
  }
  CUfunction found = nullptr;
  if (kernels.contains(symbol)) {
    found = kernels.at(symbol);
  } else if (named.size() == 1 || (kernels.size() == 1 && edit.entry.empty())) {
    found = named.empty() ? kernels.begin()->second : named.front();
  } else {
    throw ReplayError(
        kernels.empty()
            ? fmt::format("{} has no kernel; a template must be instantiated there",
                          edit.code.string())
            : fmt::format("{} has no single kernel called {}; choose one of these with --entry: {}",
                          edit.code.string(), wanted, fmt::join(names, ", ")));
  }
  std::vector<uint64_t> captured(start.arguments.size());
  std::ranges::transform(start.arguments, captured.begin(),
                         [](const capture::Argument& argument) { return argument.value.size(); });
  if (const std::vector<uint64_t> sizes = parameter_sizes(found); sizes != captured) {
    throw ReplayError(fmt::format(
        "the edited kernel takes parameters of {} bytes, but the captured arguments have {}", sizes,
        captured));
  }
  return found;
}

}  // namespace kerntap::replay::cuda
