// How the traced programs and their processes ended.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/side_files.hpp"
#include "read/trace.hpp"

namespace kerntap::read {

/// How a process ended. A signal is known only for the one that `kerntap run` started.
struct Ending {
  enum class Kind : uint8_t { kRunning, kExited, kSignalled, kReplaced, kUnknown };
  using Taker = format::RunStatus::Taker;

  Kind kind = Kind::kUnknown;
  int number = 0;  ///< The exit code or the signal.
  Taker taker = Taker::kUnknown;

  /// Whether it died of a signal that its own code raises.
  [[nodiscard]] bool is_crash() const;
  [[nodiscard]] bool is_failure() const {
    return kind == Kind::kSignalled || (kind == Kind::kExited && number != 0);
  }
};

/// A program that `kerntap run` started. A job has one for each task.
struct Program {
  std::optional<uint32_t> task;
  std::string host;  ///< Empty if it is unknown.
  uint32_t pid = 0;  ///< 0 until it has ended.
  Ending ending;
  bool was_told_to_stop = false;  ///< In a job, the launcher stops all ranks if one fails.

  [[nodiscard]] bool is(const Process& process) const {
    return pid != 0 && pid == process.pid() && (host.empty() || host == process.host());
  }
  [[nodiscard]] bool failed_by_itself() const {
    return ending.is_crash() || (ending.is_failure() && !was_told_to_stop);
  }
};

/// There is always at least one.
std::vector<Program> programs_of(const Trace& trace);

/// The program whose ending best describes the whole job: a crash comes first, and then a failure.
Program leading_program(const Trace& trace);

/// Whether the trace's last run may not have done all of its work, because a program failed, was
/// stopped or is still running. No earlier run can be, since that would have ended the repeats.
bool is_cut_short(const Trace& trace);

/// Returns how each of the trace's processes ended, in their order.
std::vector<Ending> process_endings(const Trace& trace);

}  // namespace kerntap::read
