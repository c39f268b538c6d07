#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace kerntap::read {

/// A file open for reading. Readers keep one only for a moment, so that a trace of any number of
/// processes stays within the limit on open files.
class File {
 public:
  /// Throws TraceError if the file cannot be opened.
  explicit File(const std::filesystem::path& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Returns the bytes read, which are fewer at the end of the file.
  size_t read_at(void* out, size_t bytes, uint64_t offset) const;

  [[nodiscard]] uint64_t size() const;

  /// Whether its writer is alive, and so still holds its lock.
  [[nodiscard]] bool is_locked() const;

  /// The same for a file of which each writer locks a part. No `bytes` is all the rest.
  [[nodiscard]] bool is_part_locked(uint64_t offset = 0, uint64_t bytes = 0) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Whether the path leads to a plain file. Reading anything else, such as a pipe, could block.
inline bool is_plain_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

/// Throws TraceError if `version` is newer than this build reads.
void check_version(const std::filesystem::path& path, uint64_t version);

}  // namespace kerntap::read
