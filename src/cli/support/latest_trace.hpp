// Chooses the trace that a command reads when the user names none.
#pragma once

#include <filesystem>
#include <string>

namespace kerntap::tool {

/// `given`, or if that is empty the latest trace: the newest among those in the current directory
/// and the last one that was recorded from it. Throws Failure if there is none.
std::filesystem::path choose_trace(const std::string& given);

/// The same for a command that has no use for a trace that `kerntap time` has saved. If the latest
/// trace is such a one, it takes that of its job.
std::filesystem::path choose_whole_trace(const std::string& given);

/// The same, but it prefers a trace whose program is running in light mode.
std::filesystem::path choose_light_job(const std::string& given);

/// Remembers the last recorded trace, wherever it is.
void remember_latest_trace(const std::filesystem::path& folder);

}  // namespace kerntap::tool
