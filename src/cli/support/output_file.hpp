#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "run/draft_file.hpp"

namespace kerntap::tool {

/// A file that gets its name only when it is whole. A pipe or a device is written as it is. Each
/// function throws Failure if it cannot write. There is one at a time.
class OutputFile {
 public:
  enum class Readers : uint8_t {
    /// Its owner alone, as with a trace. This is for all that may hold a command line, a kernel's
    /// arguments or source code.
    kOwner,
    /// Those who could read the file that it replaces, or else those whom the umask allows.
    kUsual,
  };

  explicit OutputFile(const std::string& path, Readers readers = Readers::kOwner);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void finish();

  /// The file until it is whole, for a library that writes it itself. Empty for a pipe or a device.
  [[nodiscard]] std::filesystem::path draft() const { return draft_ ? draft_->path() : ""; }

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::optional<DraftFile> draft_;
  std::FILE* stream_ = nullptr;
};

}  // namespace kerntap::tool
