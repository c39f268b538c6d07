#include "read/file/tasks.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace kerntap::read {

using format::TaskStatus;

TaskFile::TaskFile(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / TaskStatus::kFileName;
  if (is_plain_file(path)) {
    file_.emplace(path);
  }
}

std::optional<Task> TaskFile::task(uint32_t number) const {
  if (!file_) {
    return std::nullopt;
  }
  const uint64_t offset = number * TaskStatus::kSlotBytes;
  // In this order, a task that is seen without its lock has written all that it will.
  Task task{.number = number, .is_running = file_->is_part_locked(offset, TaskStatus::kSlotBytes)};
  TaskStatus& status = task.status;
  // The last slot ends with the last field that its writer knew.
  if (file_->read_at(&status, sizeof status, offset) < offsetof(TaskStatus, agent) ||
      status.magic != TaskStatus::kMagic) {
    return std::nullopt;
  }
  task.host.assign(status.host.data(), strnlen(status.host.data(), status.host.size()));
  return task;
}

uint32_t TaskFile::slots() const {
  const uint64_t slots = file_ ? (file_->size() / TaskStatus::kSlotBytes) + 1 : 0;
  return static_cast<uint32_t>(std::min<uint64_t>(slots, TaskStatus::kMaxTasks));
}

std::vector<Task> TaskFile::tasks() const {
  std::vector<Task> all;
  for (uint32_t number = 0, count = slots(); number < count; ++number) {
    if (std::optional<Task> one = task(number)) {
      all.push_back(std::move(*one));
    }
  }
  return all;
}

}  // namespace kerntap::read
