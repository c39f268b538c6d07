// The file that an output is written to until it is whole.
//
// It has no name, so it vanishes with its process however that ends. Some file systems, such as
// NFS, cannot make such a file. There the draft has a hidden name, and its process holds a lock on
// it. A draft that nobody has locked was left by a killed process, and the next draft in that
// folder removes it.
#pragma once

#include <sys/types.h>

#include <filesystem>

namespace kerntap::tool {

/// A process has only one draft at a time. Where a function fails, errno has the cause.
class DraftFile {
 public:
  /// Makes a draft beside `target`. The umask applies to `mode`.
  DraftFile(std::filesystem::path target, mode_t mode);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  /// Negative if the draft could not be made.
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// A path by which this process can open it again.
  [[nodiscard]] std::filesystem::path path() const;

  /// Gives it the target's name, in place of any file that has it.
  [[nodiscard]] bool publish();

 private:
  std::filesystem::path target_;
  std::filesystem::path hidden_name_;
  int descriptor_ = -1;
  bool is_named_ = false;
};

}  // namespace kerntap::tool
