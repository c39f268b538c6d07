// Starts the traced program, passes signals on to it, and reports how it ended.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "format/side_files.hpp"
#include "run/environment.hpp"

namespace kerntap::tool {

/// How a program ended.
struct Ending {
  pid_t pid = 0;
  int exit_code = 0;
  int signal = 0;  ///< The signal that killed it, or 0.
  format::RunStatus::Taker taker = format::RunStatus::Taker::kUnknown;
  bool interrupted_at_terminal = false;
  bool was_told_to_stop = false;  ///< Whether it was sent a signal to stop, however it then ended.
};

/// The file that `program` names. Throws Failure, with a shell's status, unless it is executable.
std::filesystem::path find_executable(const std::string& program);

/// Replaces this process by the command, with the environment as it is. Throws Failure.
[[noreturn]] void execute_in_place(const std::vector<std::string>& command);

class SignalWitness;

/// A program that runs as if the user had started it: with the same streams, signal dispositions
/// and process group. Create the first Child before any thread is started.
class Child {
 public:
  /// `output` replaces its standard output, unless it is negative. Throws Failure.
  Child(const std::vector<std::string>& command, const Environment& changes, int output = -1);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Waits for its end, and meanwhile passes on the signals that are sent to kerntap alone.
  Ending wait();

  /// Ignores a signal in kerntap. Later children get the disposition that it had.
  static void ignore_here(int signal);

 private:
  void restore_signals() const;

  pid_t pid_ = -1;
  std::unique_ptr<SignalWitness> witness_;
  sigset_t waited_{};
  sigset_t previous_mask_{};
  struct sigaction previous_on_child_{};
};

}  // namespace kerntap::tool
