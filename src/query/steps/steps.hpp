// A program's steps: the iterations of its main loops, such as training steps or decoded tokens.
// step_finder.hpp finds them, and docs/steps.md gives the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "read/process.hpp"
#include "read/support/interval.hpp"

namespace kerntap::tool {

/// One loop of a process, such as its training or its validation.
struct Phase {
  std::string range;  ///< The name of the user's range around each step, if the steps go by one.
  const read::Kernel* kernel = nullptr;  ///< One that each of its steps launches.
  uint64_t count = 0;                    ///< All its steps, with those of the warm-up.
  uint64_t launches = 0;
  double launches_ns = 0;
  uint64_t steady_count = 0;
  uint64_t steady_launches = 0;
  int64_t steady_ns = 0;  ///< The time of the steady steps together.
};

/// One step. A process with too many steps to list has entries that stand for several in a row.
struct Step {
  uint64_t number = 0;  ///< It counts from 0 within its phase.
  uint32_t count = 1;
  uint16_t phase = 0;  ///< Its place in ProcessSteps::phases.
  bool is_steady = true;
  bool is_untimed = false;  ///< If so, its times are estimates; see host_waits.hpp.
  bool lacks_end = false;   ///< Whether the trace lacks the outcome of its last launch.
  uint64_t launches = 0;
  /// Its launches were issued from the first of these times, and before the second.
  int64_t issue_begin_ns = 0;
  int64_t issue_end_ns = 0;
  /// It ends when its last launch does. It begins when the step before it ended, so the wait for
  /// its input is a part of it. After other work, it gets no longer a wait than an earlier step
  /// had.
  int64_t begin_ns = 0;
  int64_t end_ns = 0;

  [[nodiscard]] int64_t duration_ns() const { return end_ns - begin_ns; }
  /// The time of one step.
  [[nodiscard]] double each_ns() const { return static_cast<double>(duration_ns()) / count; }
  /// Whether it comes right after that one, with no other work between them.
  [[nodiscard]] bool follows(const Step& earlier) const {
    return phase == earlier.phase && issue_begin_ns == earlier.issue_end_ns;
  }
};

struct ProcessSteps {
  const read::Process* process = nullptr;
  std::vector<Phase> phases;  ///< The one with the most time comes first.
  std::vector<Step> steps;    ///< In order of time.
  int64_t warm_up_ns = 0;     ///< From its first launch to its first steady step.
  /// The last steps, if the program issued them but the trace has no end for them, as after a
  /// crash. They are not in `steps` and count in no phase. They only give their launches a step
  /// number.
  std::vector<Step> unfinished;

  /// The one of `steps` in which a launch was issued, or null.
  [[nodiscard]] const Step* step_at(int64_t issue_ns) const;
};

/// The steps of those processes of a trace that have any.
struct Steps {
  std::vector<ProcessSteps> processes;  ///< In the trace's order.

  /// Null if the process has no steps.
  [[nodiscard]] const ProcessSteps* of(const read::Process& process) const;
  /// Whether the process was issuing a steady step at any of those times, both of which count.
  [[nodiscard]] bool is_steady(const read::Process& process, read::Interval times) const;
  /// The number of a launch's step. It is unknown where an entry stands for several steps.
  [[nodiscard]] std::optional<uint64_t> number_at(const read::Process& process,
                                                  int64_t issue_ns) const;
};

}  // namespace kerntap::tool
