// The environment variables that make a program and its children load the taps and record.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "run/job.hpp"
#include "run/recording.hpp"

namespace kerntap::tool {

/// Variables to set or, where they have no value, to remove.
using Environment = std::map<std::string, std::optional<std::string>>;

/// The changes that make a process and its children record into `folder`. The user's own layers,
/// drivers and injections stay.
Environment recording_environment(const RecordingPlan& plan, const std::filesystem::path& folder,
                                  const std::optional<Job>& job = std::nullopt);

/// The tool that the user has set to receive NVTX ranges, if any. NVTX serves only one tool.
std::optional<std::string> users_nvtx_tool();

}  // namespace kerntap::tool
