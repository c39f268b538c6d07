// The tasks of a job share a status file in their trace, in which each has a slot. They may be on
// different hosts, so that file is all that they know of each other.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string_view>

#include "format/side_files.hpp"
#include "run/child.hpp"
#include "run/job.hpp"

namespace kerntap::tool {

/// This task's place in its job's trace.
class TaskSlot {
 public:
  /// Takes this task's slot, or returns null if the trace does not await the task. Throws Failure
  /// if it cannot write.
  static std::unique_ptr<TaskSlot> claim(const std::filesystem::path& folder, const Job& job);

  TaskSlot(std::filesystem::path folder, Job job);
  TaskSlot(const TaskSlot&) = delete;
  TaskSlot& operator=(const TaskSlot&) = delete;
  ~TaskSlot();

  void note_ending(const Ending& ending);

  /// Ends the task, and returns whether it was the last, and so prints the job's summary. It
  /// waits a moment for tasks that have yet to start.
  bool leave();

 private:
  enum class Others : uint8_t { kEnded, kAbsent, kRunning };

  bool take();
  /// Locks or unlocks the slot's bytes, and returns 0 or an errno.
  [[nodiscard]] int set_lock(short type) const;
  [[nodiscard]] bool write_status() const;
  [[nodiscard]] Others look_at_others() const;

  std::filesystem::path folder_;
  Job job_;
  int file_;
  bool has_lock_ = false;  ///< Some shared file systems have no locks.
  format::TaskStatus status_;
  std::chrono::steady_clock::time_point joined_ = std::chrono::steady_clock::now();
};

/// Lets only one of a job's tasks do something, such as print the summary. It returns true for the
/// task that manages to remove the file `name`.
bool take_turn(const std::filesystem::path& folder, std::string_view name);

}  // namespace kerntap::tool
