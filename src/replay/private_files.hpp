// Writes files that hold the user's data, and so must be as private as the trace is.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace kerntap::replay {

/// Makes the folder unless it exists. It throws ReplayError, as PrivateFile's functions do.
void make_private_folder(const std::filesystem::path& folder);

class PrivateFile {
 public:
  /// It replaces any file of that name.
  explicit PrivateFile(std::filesystem::path path);
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;
  ~PrivateFile();

  void append(std::string_view bytes) { write_at(size_, bytes); }

  /// What is skipped reads as zeros.
  void write_at(uint64_t offset, std::string_view bytes);

 private:
  std::filesystem::path path_;
  int descriptor_;
  uint64_t size_ = 0;
};

}  // namespace kerntap::replay
