#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace kerntap::cli {

/// A file that gets its name only when it is whole. A pipe or a device is written as it is. Each
/// function throws Failure if it cannot write. There is one at a time.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void finish();

  /// The file until it is whole, for a library that writes it itself. Empty for a pipe or a device.
  [[nodiscard]] const std::filesystem::path& draft() const { return draft_; }

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;  ///< Empty if there is none to remove.
  std::FILE* stream_ = nullptr;
};

}  // namespace kerntap::cli
