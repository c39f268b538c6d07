#include "replay/replay.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "format/captures/fields.hpp"
#include "replay/replayer.hpp"

namespace kerntap::replay {
namespace {

using Captures = std::span<const read::Capture* const>;

/// While it lasts, standard output goes to standard error.
class OutputDiverted {
 public:
  OutputDiverted() : saved_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
    std::fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  OutputDiverted(const OutputDiverted&) = delete;
  OutputDiverted& operator=(const OutputDiverted&) = delete;
  ~OutputDiverted() {
    std::fflush(stdout);
    dup2(saved_, STDOUT_FILENO);
    close(saved_);
  }

 private:
  int saved_;
};

[[noreturn]] void fail_to_start() {
  throw ReplayError(std::string("cannot start a process for the replay: ") + std::strerror(errno));
}

/// Replays the first captures, and sends each outcome as soon as it has it. Starting CUDA takes
/// longer than most replays, so the child goes on for as long as nothing can have harmed it.
[[noreturn]] void work_as_child(Captures captures, const Request& request, int pipe, Stage& stage) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::FILE* parent = fdopen(pipe, "w");
  for (const read::Capture* capture : captures) {
    if (parent == nullptr || (capture != captures.front() && !capture->is_of_cuda())) {
      break;
    }
    const Replayed replayed = replay_here(*capture, request, stage);
    const std::string entry = capture::entry_of(capture::pack(replayed.outcome));
    std::fwrite(entry.data(), 1, entry.size(), parent);
    std::fflush(nullptr);
    if (!capture->is_of_cuda() || replayed.outcome.has_failed() ||
        !replayed.outcome.problem.empty()) {
      _exit(0);
    }
  }
  _exit(0);
}

Outcome outcome_of_death(int status, Stage stage) {
  const std::string cause = WIFSIGNALED(status)
                                ? fmt::format("SIG{}", sigabbrev_np(WTERMSIG(status)) != nullptr
                                                           ? sigabbrev_np(WTERMSIG(status))
                                                           : "NAL")
                                : fmt::format("exit status {}", WEXITSTATUS(status));
  // A kernel cannot raise SIGKILL. That comes from a user, or from a lack of memory.
  if (stage == Stage::kPreparing || cause == "SIGKILL") {
    return {.problem =
                "the replay's process ended with " + cause + ", which was not the kernel's doing"};
  }
  Outcome outcome;
  (stage == Stage::kInKernel ? outcome.runs : outcome.baseline).error = cause;
  return outcome;
}

/// Adds at least one outcome.
void replay_in_child(Captures captures, const Request& request, std::vector<Outcome>& outcomes) {
  void* page =
      mmap(nullptr, sizeof(Stage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::array<int, 2> ends{};
  const pid_t child = page != MAP_FAILED && pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) {
    fail_to_start();
  }
  Stage& stage = *static_cast<Stage*>(page);
  if (child == 0) {
    close(ends[0]);
    work_as_child(captures, request, ends[1], stage);
  }
  close(ends[1]);
  std::string received;
  std::array<char, 4096> part{};
  for (ssize_t size = 0; (size = ::read(ends[0], part.data(), part.size())) > 0;) {
    received.append(part.data(), static_cast<size_t>(size));
  }
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  const size_t before = outcomes.size();
  for (std::string_view rest = received; const auto entry = capture::take_entry(rest);) {
    if (Outcome outcome; capture::unpack(*entry, outcome)) {
      outcomes.push_back(std::move(outcome));
    }
  }
  // A child that died in a later capture may have been harmed by an earlier one. So only a death in
  // its first capture counts, and the next child tries the other again.
  if (outcomes.size() == before) {
    outcomes.push_back(outcome_of_death(status, stage));
  }
  munmap(page, sizeof(Stage));
}

}  // namespace

std::vector<Outcome> replay_all(Captures captures, const Request& request) {
  const OutputDiverted diverted;
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, no child's status can be had.
  std::vector<Outcome> outcomes;
  if (captures.size() == 1 && captures.front()->is_of_cuda()) {
    Stage stage{};
    Replayed replayed = replay_here(*captures.front(), request, stage);
    [[maybe_unused]] static const Device* const kept_until_exit = replayed.device.release();
    outcomes.push_back(std::move(replayed.outcome));
  }
  while (outcomes.size() < captures.size()) {
    replay_in_child(captures.subspan(outcomes.size()), request, outcomes);
  }
  return outcomes;
}

}  // namespace kerntap::replay
