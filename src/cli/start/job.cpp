#include "cli/start/job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>

#include "format/launchers.hpp"
#include "format/side_files.hpp"

namespace kerntap::cli {
namespace {

using format::Launcher;

std::string values_of(std::initializer_list<const char*> variables) {
  std::string values;
  for (const char* variable : variables) {
    const char* value = std::getenv(variable);
    values.append(value != nullptr ? value : "").append(1, '\n');
  }
  return values;
}

/// 0 if it is unknown.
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

std::string job_name(Launcher launcher) {
  // A digest, since some of these values are the job's secrets.
  const auto name = [](std::string_view kind, const std::string& values) {
    return fmt::format("{}-{:08x}", kind, static_cast<uint32_t>(std::hash<std::string>()(values)));
  };
  switch (launcher) {
    case Launcher::kTorchrun: {
      // The master may move when a job with an id is started again.
      const std::string id = values_of({"TORCHELASTIC_RUN_ID"});
      return name("torchrun", id == "none\n" ? values_of({"MASTER_ADDR", "MASTER_PORT"}) : id);
    }
    case Launcher::kOpenMpi:
      return name("mpi", values_of({"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}));
    case Launcher::kPmi:
      return name("mpi", values_of({"PMI_JOBID"}) + hydra_address());
    case Launcher::kSlurm:
      break;
  }
  return name("slurm", values_of({"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}));
}

}  // namespace

std::optional<Job> current_job() {
  const std::optional<format::Rank> rank = format::own_rank();
  if (!rank || rank->count < 2 || rank->count > format::TaskStatus::kMaxTasks) {
    return std::nullopt;
  }
  // `srun --pty bash` makes a user's shell the first task.
  if (rank->launcher == Launcher::kSlurm && std::getenv("SLURM_PTY_PORT") != nullptr &&
      isatty(STDERR_FILENO) != 0) {
    return std::nullopt;
  }
  Job job{job_name(rank->launcher), rank->number, rank->count};
  if (rank->launcher == Launcher::kTorchrun) {
    job.attempt = format::number_in_variable("TORCHELASTIC_RESTART_COUNT").value_or(0);
    // Each torchrun has a folder of a random name, with one inside for each attempt.
    const std::string file = values_of({"TORCHELASTIC_ERROR_FILE"});
    job.agent = std::hash<std::string>()(file.substr(0, file.rfind("/attempt_")));
  }
  return job;
}

}  // namespace kerntap::cli
