// Decides how a program is to be recorded: with which taps, and whether anything is preloaded.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/settings.hpp"
#include "read/file/manifest.hpp"

namespace kerntap::tool {

/// The options that `run` and `env` share.
struct RecordOptions {
  std::string output;
  bool force = false;
  std::vector<std::string> taps;  ///< Empty for all that this build has.
  std::vector<std::string> only;
  std::optional<int32_t> level;
  std::optional<uint64_t> max_bytes;
  std::optional<uint64_t> keep_last_bytes;
  std::optional<uint64_t> dump_buffer_bytes;
  bool light = false;
  bool pinpoint = false;
  bool paused = false;
  bool stacks = false;
  bool shapes = false;
  bool no_lines = false;
  bool blas_level1 = false;
  bool opencl_arg_info = false;
};

struct RecordingPlan {
  RecordOptions options;
  read::Manifest manifest;  ///< The manifest for a trace that starts now.
  bool preloads_watcher = false;
  std::optional<std::string> capture_orders;  ///< The value of format::kCaptureVariable.
  std::vector<std::string> warnings;  ///< Where the recording will differ from what was asked for.

  [[nodiscard]] bool has_tap(std::string_view tap) const;
};

/// The names that --taps takes.
const std::vector<std::string>& tap_names();

inline bool is_dump_buffer_size(uint64_t bytes) {
  return bytes >= format::kLeastDumpBufferBytes && bytes <= format::kMostDumpBufferBytes;
}

/// A file in the folder that holds the taps, which is found from where this program is.
std::filesystem::path private_file(const std::string& name);
std::filesystem::path tap_library(const std::string& tap);
std::filesystem::path watcher_library();

/// `program` is the command's file, if it is known. Throws Failure if a chosen tap is not
/// installed.
RecordingPlan plan_recording(const RecordOptions& options, std::vector<std::string> command,
                             const std::filesystem::path& program = {});

}  // namespace kerntap::tool
