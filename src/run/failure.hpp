// The exceptions that end a command, and kerntap's exit statuses.
#pragma once

#include <stdexcept>
#include <string>

namespace kerntap::tool {

// kerntap's own exit statuses. `run` uses the last three, as env and timeout do, because the others
// may be its program's.
inline constexpr int kExitFound = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitRunFailed = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;

/// The status of the program that `doctor` traces, when the machine has no device for it to try.
inline constexpr int kExitNothingToProbe = 3;

/// Ends a command with a one-line message that names the thing and, where there is one, the remedy.
class Failure : public std::runtime_error {
 public:
  /// Status 0 stands for the command's usual status on failure.
  explicit Failure(const std::string& message, int status = 0)
      : std::runtime_error(message), status_(status) {}

  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

/// Ends a command with no message, as SIGPIPE would if it were not ignored.
class ClosedPipe : public Failure {
 public:
  ClosedPipe() : Failure("cannot write the output: its reader has gone") {}
};

}  // namespace kerntap::tool
