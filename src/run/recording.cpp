#include "run/recording.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "read/support/this_host.hpp"
#include "read/trace.hpp"
#include "run/environment.hpp"
#include "run/failure.hpp"
#include "run/preload.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

/// The recorder cannot demangle, so it cannot tell a template's instances apart.
void cut_patterns_to_names(RecordingPlan& plan) {
  for (std::string& pattern : plan.manifest.only) {
    if (const size_t cut = pattern.find_first_of("<(", 1); cut != std::string::npos) {
      pattern.resize(cut);
      plan.warnings.push_back(fmt::format(
          "--only does not see template arguments or parameters, and records all of {}", pattern));
    }
  }
}

void choose_taps(RecordingPlan& plan) {
  const RecordOptions& options = plan.options;
  read::Manifest& manifest = plan.manifest;
  std::error_code ignored;
  const auto is_named = [&options](std::string_view tap) {
    return std::ranges::count(options.taps, tap) > 0;
  };
  for (const std::string& tap : tap_names()) {
    const bool exists = fs::exists(tap_library(tap), ignored);
    // The calls of cuBLAS and NCCL describe the kernels that the CUDA tap records.
    const bool chosen =
        is_named(tap) || (tap == "cuda" && (is_named("cublas") || (is_named("nccl") && exists)));
    const bool installed = exists && (tap != "cublas" || plan.has_tap("cuda"));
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
  if (options.blas_level1 && !plan.has_tap("blas")) {
    throw Failure("--blas-level1 needs the BLAS tap; add blas to --taps");
  }
}

/// The BLAS and NCCL taps need the watcher. So does a program that may carry a recorder of its own.
/// The CUDA tap uses it too, but can fall back on CUPTI.
void choose_preload(RecordingPlan& plan, const fs::path& program) {
  const auto needs_watcher = [](const std::string& tap) {
    return tap.ends_with("blas") || tap == "nccl";
  };
  const bool has_such_tap = std::ranges::any_of(plan.manifest.taps, needs_watcher);
  if (!has_such_tap && !plan.has_tap("cuda") && !links_to_kerntap(program)) {
    return;
  }
  const PreloadObstacle obstacle = find_preload_obstacle(watcher_library(), program);
  if (has_such_tap && !obstacle.cause.empty()) {
    const bool taps_blas = plan.has_tap("blas") || plan.has_tap("cublas");
    plan.warnings.push_back(fmt::format("the program runs without the {} tap: {}",
                                        taps_blas ? "BLAS" : "NCCL", obstacle.cause));
  }
  plan.preloads_watcher = !obstacle.leave_out;
  if (obstacle.leave_out) {
    std::erase_if(plan.manifest.taps, needs_watcher);
  }
}

}  // namespace

const std::vector<std::string>& tap_names() {
  static const std::vector<std::string> names = {"cuda", "opencl", "blas", "cublas", "nccl"};
  return names;
}

fs::path private_file(const std::string& name) {
  const fs::path program = fs::canonical("/proc/self/exe");
  return (program.parent_path() / KERNTAP_PRIVATE_FROM_BIN / name).lexically_normal();
}

fs::path tap_library(const std::string& tap) {
  return private_file("libkerntap_" + (tap == "cublas" ? "blas" : tap) + ".so");
}

fs::path watcher_library() {
  return private_file("libkerntap_watcher.so");
}

bool RecordingPlan::has_tap(std::string_view tap) const {
  return std::ranges::count(manifest.taps, tap) > 0;
}

RecordingPlan plan_recording(const RecordOptions& options, std::vector<std::string> command,
                             const fs::path& program) {
  RecordingPlan plan{.options = options,
                     .manifest = {.start_unix_ns = read::now_unix_ns(),
                                  .host = read::this_host_name(),
                                  .cpu = read::this_host_cpu(),
                                  .command = std::move(command),
                                  .only = options.only,
                                  .level = options.level,
                                  .light = options.light,
                                  .paused = options.paused,
                                  .pinpoint = options.pinpoint,
                                  .stacks = options.stacks}};
  std::error_code ignored;
  plan.manifest.directory = fs::current_path(ignored);
  cut_patterns_to_names(plan);
  choose_taps(plan);
  choose_preload(plan, program);
  if (plan.has_tap("cuda") && users_nvtx_tool()) {
    plan.warnings.emplace_back(
        "NVTX_INJECTION64_PATH names another tool, which keeps it; NVTX ranges will not be "
        "recorded");
  }
  return plan;
}

}  // namespace kerntap::tool
