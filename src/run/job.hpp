// Recognizes a parallel job from the environment that MPI, Slurm or torchrun gives each of its
// tasks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kerntap::tool {

/// A parallel job, and this process's place in it.
struct Job {
  /// What torchrun adds. It starts its workers again after a failure, and also whenever a node
  /// joins or leaves. Each such round may have other ranks, another size and another master.
  struct Elastic {
    uint64_t agent = 0;  ///< Stands for the torchrun on this host, in all its rounds.
    uint64_t round = 0;  ///< The same in all tasks of a round. Another round may have it too.
    std::optional<uint32_t> nodes;
    bool has_id = false;  ///< Without one, the job's name may change from round to round.
  };

  /// It is the same in all of the job's tasks. As far as the launcher tells, no other job has it.
  std::string name;
  uint32_t task = 0;
  uint32_t tasks = 0;     ///< 0 if the launcher does not say.
  uint32_t restarts = 0;  ///< Each torchrun counts only those after a failure on its own host.
  std::optional<Elastic> elastic;
};

/// Returns nothing unless a launcher started this process as one of several tasks, or as a task of
/// an elastic job that may grow.
std::optional<Job> current_job();

}  // namespace kerntap::tool
