#include "run/witness.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <string>

namespace kerntap::tool {
namespace {

unsigned long long pending_signals(pid_t pid) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  unsigned long long mask = 0;
  for (std::string word; status >> word;) {
    if (word == "ShdPnd:") {
      status >> std::hex >> mask;
    }
  }
  return mask;
}

}  // namespace

void SignalWitness::start() {
  // A cat on a pipe ends with kerntap, and `pkill -f kerntap` does not take it for kerntap.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return;
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::string name = "cat";
  const std::array<char*, 2> words = {name.data(), nullptr};
  if (posix_spawn(&pid_, "/bin/cat", &actions, nullptr, words.data(), &words[1]) != 0) {
    pid_ = -1;
  }
  posix_spawn_file_actions_destroy(&actions);
  input_ = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(ends[0]);
  close(ends[1]);
}

void SignalWitness::stop() {
  close(input_);
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  pid_ = input_ = -1;
}

bool SignalWitness::saw(int signal) {
  // Pending signals cannot be cleared from outside, so a witness that has some is replaced.
  if (const unsigned long long pending = pid_ > 0 ? pending_signals(pid_) : 0; pending != 0) {
    seen_ |= pending;
    stop();
    start();
  }
  const unsigned long long bit = 1ULL << (signal - 1);
  const bool was_seen = (seen_ & bit) != 0;
  seen_ &= ~bit;
  return was_seen;
}

}  // namespace kerntap::tool
