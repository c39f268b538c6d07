#include "run/folder/kinship.hpp"

#include <algorithm>
#include <vector>

#include "read/error.hpp"
#include "read/file/manifest.hpp"
#include "read/file/tasks.hpp"

namespace kerntap::tool {
namespace {

/// Nothing in a worker's environment tells a node that joins a running job from the first node of a
/// new job with the same id. But the job's older nodes know their trace, and start the round in it.
Kinship elastic_kinship(const read::Manifest& manifest, const read::TaskFile& file, const Job& job,
                        const Job::Elastic& own) {
  const std::vector<read::Task> tasks = file.tasks();
  const auto is_in_round = [&own](const read::Task& task) {
    return task.status.round == own.round;
  };
  const std::optional<read::Task> earlier = file.task(job.task);
  const bool has_had_round = earlier && is_in_round(*earlier);
  const bool is_awaited = std::ranges::any_of(tasks, [&](const read::Task& task) {
    return task.status.agent == own.agent ||
           (is_in_round(task) && (task.is_running || !has_had_round));
  });
  const bool has_same_name = manifest.job == job.name;
  if (is_awaited || (tasks.empty() && has_same_name)) {
    return Kinship::kAwaited;
  }
  const bool may_be_same = has_same_name || (!own.has_id && manifest.job.starts_with("torchrun-"));
  return may_be_same && own.nodes != 1 ? Kinship::kUndecided : Kinship::kNone;
}

}  // namespace

Kinship kinship_with(const std::filesystem::path& folder, const Job& job) {
  try {
    const auto manifest = read::Manifest::load(folder);
    if (!manifest) {
      return Kinship::kNone;
    }
    const read::TaskFile file(folder);
    if (job.elastic) {
      return elastic_kinship(*manifest, file, job, *job.elastic);
    }
    if (manifest->job != job.name || manifest->tasks != job.tasks) {
      return Kinship::kNone;
    }
    return file.task(job.task) ? Kinship::kOwnJob : Kinship::kAwaited;
  } catch (const read::TraceError&) {
    return Kinship::kNone;  // Another task may be writing it this instant.
  }
}

}  // namespace kerntap::tool
