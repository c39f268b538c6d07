#include "run/job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>

#include "format/launchers.hpp"
#include "format/side_files.hpp"
#include "read/support/this_host.hpp"

namespace kerntap::tool {
namespace {

using format::Launcher;

std::string values_of(std::initializer_list<const char*> variables) {
  std::string values;
  for (const char* variable : variables) {
    values.append(format::text_in_variable(variable)).append(1, '\n');
  }
  return values;
}

/// The parent of a process, or 0 if that is unknown.
pid_t parent_of(pid_t pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  pid_t parent = 0;
  for (std::string word; parent == 0 && status >> word;) {
    if (word == "PPid:") {
      status >> parent;
    }
  }
  return parent;
}

/// MPICH's launcher puts no name of the job in the environment. Its agent on each host, an ancestor
/// of this process, was given the address at which it listens.
std::string hydra_address() {
  for (pid_t pid = getppid(); pid > 0; pid = parent_of(pid)) {
    std::ifstream words(fmt::format("/proc/{}/cmdline", pid));
    for (std::string word; std::getline(words, word, '\0');) {
      if (word == "--control-port" && std::getline(words, word, '\0')) {
        return word;
      }
    }
  }
  return "";
}

bool has_run_id() {
  return format::text_in_variable("TORCHELASTIC_RUN_ID") != "none";
}

Job::Elastic elastic_place() {
  // Each torchrun has a folder of a random name, with one inside for each attempt. One that keeps
  // no logs names no file, and is then known as this process's parent.
  const std::string file(format::text_in_variable("TORCHELASTIC_ERROR_FILE"));
  const std::string agent = file.empty() ? fmt::format("{} {}", read::this_host_name(), getppid())
                                         : file.substr(0, file.rfind("/attempt_"));
  const std::hash<std::string> digest;
  return {.agent = digest(values_of({"TORCHELASTIC_RUN_ID"}) + agent),
          .round = digest(
              values_of({"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE"})),
          .nodes = format::number_in_variable("GROUP_WORLD_SIZE"),
          .has_id = has_run_id()};
}

std::string job_name(Launcher launcher) {
  // The name is a digest, since some of these values are the job's secrets.
  const auto name = [](std::string_view kind, const std::string& values) {
    return fmt::format("{}-{:08x}", kind, static_cast<uint32_t>(std::hash<std::string>()(values)));
  };
  const std::string slurm_step =
      values_of({"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"});
  switch (launcher) {
    case Launcher::kTorchrun:
      // The master may move when a job with an id is started again.
      return name("torchrun", has_run_id() ? values_of({"TORCHELASTIC_RUN_ID"})
                                           : values_of({"MASTER_ADDR", "MASTER_PORT"}));
    case Launcher::kOpenMpi:
    case Launcher::kPmix:
      return name("mpi", values_of({"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}));
    case Launcher::kPmi: {
      // On a Cray, Slurm gives all the steps of a job its own id for PMI's.
      const std::string_view id = format::text_in_variable("PMI_JOBID");
      const bool is_slurms = !id.empty() && id == format::text_in_variable("SLURM_JOB_ID");
      return name("mpi", values_of({"PMI_JOBID", "PALS_APID"}) +
                             (is_slurms ? slurm_step : hydra_address()));
    }
    case Launcher::kSlurm:
      break;
  }
  return name("slurm", slurm_step);
}

}  // namespace

std::optional<Job> current_job() {
  const std::optional<format::Rank> rank = format::own_rank();
  if (!rank) {
    return std::nullopt;
  }
  const uint32_t tasks = rank->count != format::kUnknownRankCount ? rank->count : 0;
  const bool is_elastic = rank->launcher == Launcher::kTorchrun;
  if ((tasks == 1 && !is_elastic) ||
      std::max(tasks, rank->number + 1) > format::TaskStatus::kMaxTasks) {
    return std::nullopt;
  }
  // `srun --pty bash` makes a user's shell the first task.
  if (rank->launcher == Launcher::kSlurm && std::getenv("SLURM_PTY_PORT") != nullptr &&
      isatty(STDERR_FILENO) != 0) {
    return std::nullopt;
  }
  const char* restarts = is_elastic ? "TORCHELASTIC_RESTART_COUNT" : "SLURM_RESTART_COUNT";
  return Job{.name = job_name(rank->launcher),
             .task = rank->number,
             .tasks = tasks,
             .restarts = format::number_in_variable(restarts).value_or(0),
             .elastic = is_elastic ? std::optional(elastic_place()) : std::nullopt};
}

}  // namespace kerntap::tool
