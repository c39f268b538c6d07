// The file that a command's `-o` names.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace kerntap::tool {

/// A file that gets its name only when it is complete. A pipe or a device is written to directly.
/// Each function throws Failure if it cannot write. Only one OutputFile may exist at a time.
class OutputFile {
 public:
  enum class Readers : uint8_t {
    /// Only its owner, as with a trace. This is for any file that may hold a command line, a
    /// kernel's arguments or source code.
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

  /// The path of the unfinished file, for a library that does its own writing. It is empty for a
  /// pipe or a device.
  [[nodiscard]] std::filesystem::path draft() const;

 private:
  class Draft;

  [[noreturn]] void fail() const;

  std::string name_;
  std::unique_ptr<Draft> draft_;
  std::FILE* stream_ = nullptr;
};

}  // namespace kerntap::tool
