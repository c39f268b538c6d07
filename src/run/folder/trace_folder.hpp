// Prepares a folder for a new trace. The functions that return nothing throw Failure when they
// fail.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "run/failure.hpp"

namespace kerntap::tool {

/// The folder holds something that a new trace may not replace.
class FolderTaken : public Failure {
 public:
  using Failure::Failure;
};

[[noreturn]] void cannot_write(const std::filesystem::path& folder, int cause);

/// Creates a folder that only its owner can read, and any missing parents. Returns false if
/// something of that name exists.
bool create_private_folder(const std::filesystem::path& folder);

bool is_vacant(const std::filesystem::path& folder);

/// Removes the trace that is there, if `force` allows it. It never touches other files.
void vacate(const std::filesystem::path& folder, bool force);

/// Like open(2). A new file is its owner's alone, and none takes the place of a standard stream.
int open_private(const std::filesystem::path& file, int flags);

/// If it returns false, errno has the cause.
bool write_whole(int file, std::string_view bytes, uint64_t offset);

/// Keeps a job's other tasks out while one makes the trace. Making a folder is atomic even where
/// hosts share no locks.
class FolderLock {
 public:
  /// It has the lock if no other task has. Throws Failure.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  [[nodiscard]] bool is_held() const { return is_held_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  bool is_held_;
};

}  // namespace kerntap::tool
