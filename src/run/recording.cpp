#include "run/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cli/support/output.hpp"
#include "format/settings.hpp"
#include "hardware/host.hpp"
#include "read/trace.hpp"
#include "run/failure.hpp"
#include "run/preload.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

/// The entries of a colon-separated variable, less the taps of an enclosing `run` or `env`.
std::vector<std::string> users_entries(const char* variable, const char* separators = ":") {
  std::vector<std::string> entries;
  const char* value = std::getenv(variable);
  for (std::string_view rest = value != nullptr ? value : ""; !rest.empty();) {
    const std::string entry(rest.substr(0, rest.find_first_of(separators)));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    if (!entry.empty() && !fs::path(entry).filename().string().starts_with("libkerntap_")) {
      entries.push_back(entry);
    }
  }
  return entries;
}

std::optional<std::string> joined(const std::vector<std::string>& entries,
                                  std::string_view separator = ":") {
  return entries.empty() ? std::nullopt
                         : std::optional(fmt::to_string(fmt::join(entries, separator)));
}

std::optional<std::string> flag(bool set) {
  return set ? std::optional("1") : std::nullopt;
}

template <typename Number>
std::optional<std::string> number(std::optional<Number> value) {
  return value ? std::optional(std::to_string(*value)) : std::nullopt;
}

void add_opencl(Environment& changes, bool tapped) {
  std::vector<std::string> layers = users_entries("OPENCL_LAYERS");
  std::vector<std::string> drivers = users_entries("OCL_ICD_FILENAMES");
  if (tapped) {
    // The first layer is next to the driver, so the user's layers see what the program does.
    layers.insert(layers.begin(), tap_library("opencl"));
    drivers.push_back(tap_library("opencl"));
  }
  changes["OPENCL_LAYERS"] = joined(layers);
  changes["OCL_ICD_FILENAMES"] = joined(drivers);
  // Copies, because some loaders split their variable in place.
  changes["KERNTAP_OPENCL_LAYERS"] = tapped && layers.size() > 1 ? joined(layers) : std::nullopt;
  changes["KERNTAP_OPENCL_DRIVERS"] = tapped && drivers.size() > 1 ? joined(drivers) : std::nullopt;
}

void add_cuda(Environment& changes, bool tapped) {
  std::optional<std::string> injection = joined(users_entries("CUDA_INJECTION64_PATH"));
  injection = injection ? injection : joined(users_entries("KERNTAP_CUDA_NEXT_INJECTION"));
  std::optional<std::string> nvtx = joined(users_entries("NVTX_INJECTION64_PATH"));
  if (tapped && nvtx) {
    tell(
        "NVTX_INJECTION64_PATH names another tool, which keeps it; NVTX ranges will not be "
        "recorded");
  }
  const std::string tap = tap_library("cuda");
  changes["CUDA_INJECTION64_PATH"] = tapped ? tap : injection;
  changes["KERNTAP_CUDA_NEXT_INJECTION"] = tapped ? injection : std::nullopt;
  changes["NVTX_INJECTION64_PATH"] = tapped ? nvtx.value_or(tap) : nvtx;
}

bool has_tap(const read::Manifest& manifest, std::string_view tap) {
  return std::ranges::count(manifest.taps, tap) > 0;
}

fs::path watcher_library() {
  return private_file("libkerntap_watcher.so");
}

void add_blas(Environment& changes, const read::Manifest& manifest, bool level1) {
  std::string letters = has_tap(manifest, "cublas") ? "c" : "";
  if (has_tap(manifest, "blas")) {
    letters += level1 ? "b1" : "b";
  }
  changes[format::kBlasVariable] = letters.empty() ? std::nullopt : std::optional(letters);
  std::vector<std::string> preloads = users_entries("LD_PRELOAD", ": ");
  if (!letters.empty()) {
    preloads.push_back(watcher_library());
    // Or AddressSanitizer would refuse to start behind a preloaded library.
    const std::string any_order = "verify_asan_link_order=0";
    const char* given = std::getenv("ASAN_OPTIONS");
    if (given == nullptr || !std::string_view(given).ends_with(any_order)) {
      changes["ASAN_OPTIONS"] = given != nullptr ? given + (':' + any_order) : any_order;
    }
  }
  const char* before = std::getenv("LD_PRELOAD");
  if (!letters.empty() ||
      (before != nullptr && std::strstr(before, "libkerntap_watcher") != nullptr)) {
    changes["LD_PRELOAD"] = joined(preloads);
  }
}

/// Says what keeps the BLAS tap out of the program, and drops it if trying would do harm.
void check_preload(read::Manifest& manifest, const fs::path& program) {
  const auto needs_preload = [](const std::string& tap) { return tap.ends_with("blas"); };
  if (std::ranges::none_of(manifest.taps, needs_preload)) {
    return;
  }
  const PreloadObstacle obstacle = find_preload_obstacle(watcher_library(), program);
  if (!obstacle.cause.empty()) {
    tell("the program runs without the BLAS tap: " + obstacle.cause);
  }
  if (obstacle.leave_out) {
    std::erase_if(manifest.taps, needs_preload);
  }
}

/// ThreadSanitizer takes one file of suppressions, so a user who has one keeps it.
void add_sanitizer_options(Environment& changes) {
  const char* given = std::getenv("TSAN_OPTIONS");
  const std::string options = given != nullptr ? given : "";
  const fs::path file = private_file("tsan.supp");
  if (options.find("suppressions=") == std::string::npos && fs::exists(file)) {
    changes["TSAN_OPTIONS"] =
        fmt::format("{}{}suppressions=\"{}\"", options, options.empty() ? "" : ":", file.string());
  }
}

/// The recorder cannot demangle, so it cannot tell a template's instances apart.
std::vector<std::string> recordable_patterns(std::vector<std::string> patterns) {
  for (std::string& pattern : patterns) {
    if (const size_t cut = pattern.find_first_of("<(", 1); cut != std::string::npos) {
      pattern.resize(cut);
      tell(fmt::format(
          "--only does not see template arguments or parameters, and records all of {}", pattern));
    }
  }
  return patterns;
}

}  // namespace

const std::vector<std::string>& tap_names() {
  static const std::vector<std::string> names = {"cuda", "opencl", "blas", "cublas"};
  return names;
}

fs::path private_file(const std::string& name) {
  const fs::path program = fs::canonical("/proc/self/exe");
  return (program.parent_path() / KERNTAP_PRIVATE_FROM_BIN / name).lexically_normal();
}

fs::path tap_library(const std::string& tap) {
  return private_file("libkerntap_" + (tap == "cublas" ? "blas" : tap) + ".so");
}

read::Manifest plan_recording(const RecordOptions& options, std::vector<std::string> command,
                              const fs::path& program) {
  read::Manifest manifest{.start_unix_ns = read::now_unix_ns(),
                          .host = host_name(),
                          .cpu = host_cpu(),
                          .command = std::move(command),
                          .only = recordable_patterns(options.only),
                          .level = options.level,
                          .paused = options.paused,
                          .pinpoint = options.pinpoint,
                          .stacks = options.stacks};
  std::error_code ignored;
  manifest.directory = fs::current_path(ignored);
  for (const std::string& tap : tap_names()) {
    // cuBLAS's calls only describe the kernels that the CUDA tap records.
    const bool chosen = std::ranges::count(options.taps, tap) > 0 ||
                        (tap == "cuda" && std::ranges::count(options.taps, "cublas") > 0);
    const bool installed =
        fs::exists(tap_library(tap), ignored) && (tap != "cublas" || has_tap(manifest, "cuda"));
    if (chosen && !installed) {
      throw Failure(
          fmt::format("this kerntap has no {} tap; `kerntap doctor` says how to get it", tap));
    }
    if (chosen || (installed && options.taps.empty())) {
      manifest.taps.push_back(tap);
    }
  }
  const std::string folder = private_file("");
  if (manifest.taps.empty()) {
    throw Failure(
        fmt::format("{}: holds no tap; install kerntap whole, with `cmake --install`", folder));
  }
  if (folder.find(':') != std::string::npos) {
    throw Failure(fmt::format("{}: loaders split paths at ':'; move kerntap elsewhere", folder));
  }
  if (options.blas_level1 && !has_tap(manifest, "blas")) {
    throw Failure("--blas-level1 needs the BLAS tap; add blas to --taps");
  }
  check_preload(manifest, program);
  return manifest;
}

Environment recording_environment(const RecordOptions& options, const read::Manifest& manifest,
                                  const fs::path& folder, const std::optional<Job>& job) {
  Environment changes = {
      {format::kTraceVariable, fs::canonical(folder)},
      {format::kTaskVariable, number(job ? std::optional(job->task) : std::nullopt)},
      {format::kOnlyVariable, joined(manifest.only, ",")},
      {format::kLevelVariable, number(options.level)},
      {format::kMaxSizeVariable, number(options.max_bytes)},
      {format::kKeepLastVariable, number(options.keep_last_bytes)},
      {format::kDumpBufferVariable, number(options.dump_buffer_bytes)},
      {format::kPinpointVariable, flag(options.pinpoint)},
      {format::kPausedVariable, flag(options.paused)},
      {format::kStacksVariable, flag(options.stacks)},
      {"KERNTAP_OPENCL_ARG_INFO", flag(options.opencl_arg_info)},
      {"KERNTAP_CUDA_NO_DRIVER_CALLS", flag(options.no_driver_calls)}};
  add_opencl(changes, has_tap(manifest, "opencl"));
  add_cuda(changes, has_tap(manifest, "cuda"));
  add_blas(changes, manifest, options.blas_level1);
  add_sanitizer_options(changes);
  std::erase_if(changes, [](const auto& change) {
    return !change.second && std::getenv(change.first.c_str()) == nullptr;
  });
  return changes;
}

}  // namespace kerntap::tool
