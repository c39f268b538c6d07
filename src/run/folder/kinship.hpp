// Decides whether a trace that already exists belongs to the job of a task that is starting.
#pragma once

#include <cstdint>
#include <filesystem>

#include "run/job.hpp"

namespace kerntap::tool {

/// What the trace in a folder is to a task that is starting.
enum class Kinship : uint8_t {
  kNone,  ///< There is no trace, or it is another job's.
  /// This node may be new in that job. If so, the job's other nodes will soon show it.
  kUndecided,
  kOwnJob,   ///< It is this job's, but the task has been in it already.
  kAwaited,  ///< The task belongs in it.
};

Kinship kinship_with(const std::filesystem::path& folder, const Job& job);

}  // namespace kerntap::tool
