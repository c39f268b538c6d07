#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/settings.hpp"
#include "read/file/manifest.hpp"
#include "run/job.hpp"

namespace kerntap::tool {

/// What `run` and `env` both take.
struct RecordOptions {
  std::string output;
  bool force = false;
  std::vector<std::string> taps;  ///< Empty for all that this build has.
  std::vector<std::string> only;
  std::optional<int32_t> level;
  std::optional<uint64_t> max_bytes;
  std::optional<uint64_t> keep_last_bytes;
  std::optional<uint64_t> dump_buffer_bytes;
  bool pinpoint = false;
  bool paused = false;
  bool stacks = false;
  bool blas_level1 = false;
  bool opencl_arg_info = false;
  bool no_driver_calls = false;
};

/// Variables to set or, where they have no value, to remove.
using Environment = std::map<std::string, std::optional<std::string>>;

/// The names that --taps takes.
const std::vector<std::string>& tap_names();

inline bool is_dump_buffer_size(uint64_t bytes) {
  return bytes >= format::kLeastDumpBufferBytes && bytes <= format::kMostDumpBufferBytes;
}

/// A file in the folder that holds the taps, which is found from where this program is.
std::filesystem::path private_file(const std::string& name);
std::filesystem::path tap_library(const std::string& tap);

/// The manifest of a trace that starts now. `program` is the command's file, if it is known.
/// Throws Failure if a chosen tap is not installed.
read::Manifest plan_recording(const RecordOptions& options, std::vector<std::string> command,
                              const std::filesystem::path& program = {});

/// The changes that make a process and its children record into `folder`. The user's own layers,
/// drivers and injections stay.
Environment recording_environment(const RecordOptions& options, const read::Manifest& manifest,
                                  const std::filesystem::path& folder,
                                  const std::optional<Job>& job = std::nullopt);

}  // namespace kerntap::tool
