// The `kerntap run`s of a parallel job, as their slots describe them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "format/side_files.hpp"
#include "read/file/file.hpp"

namespace kerntap::read {

struct Task {
  uint32_t number = 0;
  std::string host;
  bool is_running = false;
  format::TaskStatus status;

  [[nodiscard]] bool has_ended() const { return status.pid != 0; }
};

/// A trace that is no job's has no tasks.
class TaskFile {
 public:
  explicit TaskFile(const std::filesystem::path& folder);

  /// Nothing if it has not joined.
  [[nodiscard]] std::optional<Task> task(uint32_t number) const;
  [[nodiscard]] std::vector<Task> tasks() const;
  /// The highest number of a task that has joined, plus one.
  [[nodiscard]] uint32_t slots() const;
  [[nodiscard]] bool is_any_running() const { return file_ && file_->is_part_locked(); }

 private:
  std::optional<File> file_;
};

}  // namespace kerntap::read
