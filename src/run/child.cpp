#include "run/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include "run/failure.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

constexpr std::array kPassedOn = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGWINCH};

constexpr std::array kStopping = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};

constexpr std::chrono::milliseconds kSenderPause(20);

/// The handlers that signals had before Child::ignore_here.
std::map<int, sighandler_t>& former_dispositions() {
  static std::map<int, sighandler_t> by_signal;
  return by_signal;
}

void discard_pending(const sigset_t& signals) {
  const timespec now{};
  while (sigtimedwait(&signals, nullptr, &now) > 0) {
  }
}

void discard_pending(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  discard_pending(only);
}

[[noreturn]] void cannot_run(const std::string& program, int cause) {
  const bool searched = cause == ENOENT && program.find('/') == std::string::npos;
  throw Failure(fmt::format("{}: cannot run it: {}", program,
                            searched ? "command not found" : std::strerror(cause)),
                cause == ENOENT ? kExitNotFound : kExitCannotExecute);
}

/// The errno that executing the file would give, or 0 if it can be executed.
int execute_error(const fs::path& file) {
  if (access(file.c_str(), X_OK) != 0) {
    return errno;
  }
  return fs::is_directory(file) ? EISDIR : 0;
}

/// Replaces this process by the command. It returns only if that fails, and then gives the errno.
int execute(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  execvp(words[0], words.data());
  return errno;
}

/// Runs the command in a new child. If that fails, it writes the errno to the pipe `report`.
[[noreturn]] void become(const std::vector<std::string>& command, const Environment& changes,
                         int report) {
  for (const auto& [name, value] : changes) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
  const int cause = execute(command);
  _exit(write(report, &cause, sizeof cause) > 0 ? kExitCannotExecute : kExitRunFailed);
}

/// Whether the process has ended. This leaves its status for `waitpid` to collect.
bool has_ended(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

/// Linux flags the thread that took a signal which dumps core, even where no core is written. Until
/// the dead process is collected, the flags of its main thread can be read.
format::RunStatus::Taker signal_taker(pid_t pid) {
  using Taker = format::RunStatus::Taker;
  constexpr unsigned kDumpedCore = 0x200;
  constexpr unsigned kSignalled = 0x400;
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line, '\0');
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  unsigned flags = 0;
  fields >> skipped >> skipped >> skipped >> skipped >> skipped >> skipped >> flags;
  if ((flags & kDumpedCore) != 0) {
    return Taker::kMainThread;
  }
  return (flags & kSignalled) != 0 ? Taker::kOtherThread : Taker::kUnknown;
}

/// The signals that wait to be delivered to a process, as a bit for each.
uint64_t pending_signals(pid_t pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  uint64_t mask = 0;
  for (std::string word; status >> word;) {
    if (word == "ShdPnd:") {
      status >> std::hex >> mask;
    }
  }
  return mask;
}

}  // namespace

/// Keeps a signal from reaching the program twice. One that went to kerntap's whole process group
/// or job has reached the program already, but nothing in the signal says so. So an idle process
/// stays in the group as a witness. It inherits the blocked signals, and they pile up in it.
class SignalWitness {
 public:
  SignalWitness() { start(); }
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness() { stop(); }

  /// Whether the witness has received `signal`. After it has returned true for a signal, it does so
  /// again only once that signal has come again.
  bool saw(int signal) {
    // Pending signals cannot be cleared from outside, so a witness that has some is replaced.
    if (const uint64_t pending = pid_ > 0 ? pending_signals(pid_) : 0; pending != 0) {
      seen_ |= pending;
      stop();
      start();
    }
    const uint64_t bit = uint64_t{1} << (signal - 1);
    const bool was_seen = (seen_ & bit) != 0;
    seen_ &= ~bit;
    return was_seen;
  }

 private:
  void start() {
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

  void stop() {
    close(input_);
    if (pid_ > 0) {
      kill(pid_, SIGKILL);
      waitpid(pid_, nullptr, 0);
    }
    pid_ = input_ = -1;
  }

  pid_t pid_ = -1;
  int input_ = -1;
  uint64_t seen_ = 0;
};

fs::path find_executable(const std::string& program) {
  fs::path file = program;
  int cause = ENOENT;
  const char* path = std::getenv("PATH");
  if (program.find('/') != std::string::npos) {
    cause = execute_error(program);
  } else if (!program.empty()) {
    // An empty entry, even at the end, stands for the current directory.
    std::istringstream folders(std::string(path != nullptr ? path : "/bin:/usr/bin") + ':');
    for (std::string folder; cause != 0 && std::getline(folders, folder, ':');) {
      file = fs::path(folder) / program;
      if (std::error_code ignored; fs::is_regular_file(file, ignored)) {
        cause = execute_error(file);
      }
    }
  }
  if (cause != 0) {
    cannot_run(program, cause);
  }
  return file;
}

void execute_in_place(const std::vector<std::string>& command) {
  cannot_run(command.front(), execute(command));
}

Child::Child(const std::vector<std::string>& command, const Environment& changes, int output) {
  sigemptyset(&waited_);
  sigaddset(&waited_, SIGCHLD);
  for (const int signal : kPassedOn) {
    sigaddset(&waited_, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
    sigaddset(&waited_, signal);
  }
  sigprocmask(SIG_BLOCK, &waited_, &previous_mask_);
  // If SIGCHLD were ignored, as it can be by inheritance, the exit status would be thrown away.
  const struct sigaction by_default{};
  sigaction(SIGCHLD, &by_default, &previous_on_child_);

  witness_ = std::make_unique<SignalWitness>();
  std::array<int, 2> report{};
  pid_ = pipe2(report.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (pid_ < 0) {
    throw Failure(fmt::format("cannot start a process: {}", std::strerror(errno)));
  }
  if (pid_ == 0) {
    for (const auto& [signal, disposition] : former_dispositions()) {
      std::signal(signal, disposition);
    }
    restore_signals();
    if (output >= 0) {
      dup2(output, STDOUT_FILENO);
    }
    become(command, changes, report[1]);
  }
  close(report[1]);
  int cause = 0;
  const ssize_t reported = TEMP_FAILURE_RETRY(::read(report[0], &cause, sizeof cause));
  close(report[0]);
  if (reported > 0) {
    waitpid(pid_, nullptr, 0);
    cannot_run(command.front(), cause);
  }
}

Child::~Child() {
  witness_.reset();
  discard_pending(waited_);  // Signals that came as the program ended were meant for it.
  restore_signals();
}

Ending Child::wait() {
  Ending ending{.pid = pid_};
  while (!has_ended(pid_)) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&waited_, &info);
    if (signal <= 0 || signal == SIGCHLD) {
      continue;
    }
    ending.interrupted_at_terminal |= signal == SIGINT && info.si_code == SI_KERNEL;
    ending.was_told_to_stop |= std::ranges::count(kStopping, signal) > 0;
    // Some senders, such as timeout and job schedulers, go from one process to the next.
    std::this_thread::sleep_for(kSenderPause);
    if (witness_->saw(signal) && getpgid(pid_) == getpgrp()) {
      discard_pending(signal);
    } else if (info.si_pid != pid_) {
      kill(pid_, signal);
    }
  }
  ending.taker = signal_taker(pid_);
  int status = 0;
  waitpid(pid_, &status, 0);
  ending.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return ending;
}

void Child::ignore_here(int signal) {
  former_dispositions().try_emplace(signal, std::signal(signal, SIG_IGN));
}

void Child::restore_signals() const {
  sigaction(SIGCHLD, &previous_on_child_, nullptr);
  sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
}

}  // namespace kerntap::tool
