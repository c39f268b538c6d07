#include "run/environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "format/launchers.hpp"
#include "format/settings.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

/// The entries of a colon-separated variable, without the libraries of an enclosing `run` or `env`.
std::vector<std::string> users_entries(const char* variable, const char* separators = ":") {
  std::vector<std::string> entries;
  for (std::string_view rest = format::text_in_variable(variable); !rest.empty();) {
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
  // The tap gets copies of the lists, because some loaders split their variable in place.
  changes[format::kOpenClLayersVariable] =
      tapped && layers.size() > 1 ? joined(layers) : std::nullopt;
  changes[format::kOpenClDriversVariable] =
      tapped && drivers.size() > 1 ? joined(drivers) : std::nullopt;
}

void add_cuda(Environment& changes, const RecordingPlan& plan) {
  const bool tapped = plan.has_tap("cuda");
  std::optional<std::string> injection = joined(users_entries("CUDA_INJECTION64_PATH"));
  injection = injection ? injection : joined(users_entries(format::kNextInjectionVariable));
  const std::optional<std::string> nvtx = users_nvtx_tool();
  const std::string tap = tap_library("cuda");
  // Light mode leaves the variable to other profilers, and Nsight Compute insists on that. But the
  // exports of `kerntap env` may come too late for a preload, as they do in a notebook.
  const bool has_preload = plan.preloads_watcher && (injection || !plan.manifest.command.empty());
  const bool is_injected = tapped && !(plan.options.light && has_preload);
  changes[format::kCudaVariable] = flag(tapped);
  changes["CUDA_INJECTION64_PATH"] = is_injected ? tap : injection;
  changes[format::kNextInjectionVariable] = is_injected ? injection : std::nullopt;
  changes["NVTX_INJECTION64_PATH"] = tapped ? nvtx.value_or(tap) : nvtx;
}

/// The value of format::kBlasVariable.
std::optional<std::string> blas_letters(const RecordingPlan& plan) {
  std::string letters = plan.has_tap("cublas") ? "c" : "";
  if (plan.has_tap("blas")) {
    letters += plan.options.blas_level1 ? "b1" : "b";
  }
  return letters.empty() ? std::nullopt : std::optional(letters);
}

void add_watcher(Environment& changes, bool preloaded) {
  std::vector<std::string> preloads = users_entries("LD_PRELOAD", ": ");
  if (preloaded) {
    preloads.push_back(watcher_library());
    // Without this option, AddressSanitizer refuses to start behind a preloaded library.
    const std::string any_order = "verify_asan_link_order=0";
    const char* given = std::getenv("ASAN_OPTIONS");
    if (given == nullptr || !std::string_view(given).ends_with(any_order)) {
      changes["ASAN_OPTIONS"] = given != nullptr ? given + (':' + any_order) : any_order;
    }
  }
  const std::string_view before = format::text_in_variable("LD_PRELOAD");
  if (preloaded || before.find("libkerntap_watcher") != std::string_view::npos) {
    changes["LD_PRELOAD"] = joined(preloads);
  }
}

/// ThreadSanitizer takes one file of suppressions, so a user who has one keeps it.
void add_sanitizer_options(Environment& changes) {
  const std::string_view options = format::text_in_variable("TSAN_OPTIONS");
  const fs::path file = private_file("tsan.supp");
  if (options.find("suppressions=") == std::string::npos && fs::exists(file)) {
    changes["TSAN_OPTIONS"] =
        fmt::format("{}{}suppressions=\"{}\"", options, options.empty() ? "" : ":", file.string());
  }
}

}  // namespace

std::optional<std::string> users_nvtx_tool() {
  return joined(users_entries("NVTX_INJECTION64_PATH"));
}

Environment recording_environment(const RecordingPlan& plan, const fs::path& folder,
                                  const std::optional<Job>& job) {
  const RecordOptions& options = plan.options;
  Environment changes = {
      {format::kTraceVariable, fs::canonical(folder)},
      {format::kTaskVariable, number(job ? std::optional(job->task) : std::nullopt)},
      {format::kOnlyVariable, joined(plan.manifest.only, ",")},
      {format::kLevelVariable, number(options.level)},
      {format::kMaxSizeVariable, number(options.max_bytes)},
      {format::kKeepLastVariable, number(options.keep_last_bytes)},
      {format::kDumpBufferVariable, number(options.dump_buffer_bytes)},
      {format::kCaptureVariable, plan.capture_orders},
      {format::kPinpointVariable, flag(options.pinpoint)},
      {format::kPausedVariable, flag(options.paused)},
      {format::kStacksVariable, flag(options.stacks)},
      {format::kShapesVariable, flag(options.shapes)},
      {format::kNoLinesVariable, flag(options.no_lines)},
      {format::kBlasVariable, blas_letters(plan)},
      {format::kNcclVariable, flag(plan.has_tap("nccl"))},
      {format::kOpenClArgInfoVariable, flag(options.opencl_arg_info)},
      {format::kLightVariable, flag(options.light)}};
  add_opencl(changes, plan.has_tap("opencl"));
  add_cuda(changes, plan);
  add_watcher(changes, plan.preloads_watcher);
  add_sanitizer_options(changes);
  std::erase_if(changes, [](const auto& change) {
    return !change.second && std::getenv(change.first.c_str()) == nullptr;
  });
  return changes;
}

}  // namespace kerntap::tool
