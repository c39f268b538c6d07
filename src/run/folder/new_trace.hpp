// Makes the folder of a new trace, or joins the one that another task of the job has made.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>

#include "read/file/manifest.hpp"
#include "run/child.hpp"
#include "run/folder/task_slot.hpp"

namespace kerntap::tool {

/// A new trace's folder, which only its owner can read. While this object lives, readers take the
/// trace to be growing.
class NewTrace {
 public:
  /// With an empty `path` it picks a free name in the current directory. It replaces an existing
  /// trace only with `force`, and never touches other files. The first task of a `job` makes it,
  /// and the others join it. A job that may be under way is never refused a folder that is taken:
  /// it gets one beside that. Throws Failure, which is FolderTaken for a refusal.
  NewTrace(const std::string& path, bool force, const read::Manifest& manifest,
           const std::optional<Job>& job = std::nullopt);
  NewTrace(const NewTrace&) = delete;
  NewTrace& operator=(const NewTrace&) = delete;
  ~NewTrace();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// What to tell the user if the trace is not in the folder that they asked for.
  [[nodiscard]] const std::optional<std::string>& warning() const { return warning_; }

  /// This task's slot in its job's trace, or null outside a job.
  [[nodiscard]] TaskSlot* slot() const { return slot_.get(); }

  /// Writes how the program ended, if the folder is still there.
  void note_ending(const Ending& ending) const;

  /// Notes that another run begins now. Throws Failure.
  void note_repeat() const;

  /// Removes the trace again, when the program could not be started.
  void discard() const;

 private:
  void join(const Job& job, bool force, read::Manifest manifest);
  /// Joins the first of STEM-1, STEM-2 and so on that is the job's or is free.
  void join_numbered(const std::string& stem, const Job& job, const read::Manifest& manifest);
  /// Joins or makes the job's trace in `folder_`. If that holds something else, this throws
  /// FolderTaken, or with `only_if_free` returns without a slot.
  void join_folder(const Job& job, bool force, const read::Manifest& manifest, bool only_if_free);
  /// Returns the open manifest.
  [[nodiscard]] int create_files(const read::Manifest& manifest) const;
  /// Returns the open file.
  [[nodiscard]] int create_file(std::string_view name, std::string_view contents) const;

  std::filesystem::path folder_;
  std::optional<std::string> warning_;
  bool created_ = false;
  int manifest_ = -1;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::unique_ptr<TaskSlot> slot_;
};

}  // namespace kerntap::tool
