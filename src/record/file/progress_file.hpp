// The shared page in which a device says how far each stream has come. See format::ProgressPage.
#pragma once

#include <string>

#include "format/side_files.hpp"
#include "record/file/mapping.hpp"
#include "record/file/process_file.hpp"

namespace kerntap::record {

/// The process's ProgressPage, and the link to it in the trace.
class ProgressFile {
 public:
  explicit ProgressFile(const ProcessFile& file);

  /// Null if it could not be made, which sets errno to the cause.
  [[nodiscard]] format::ProgressPage* page() const;

  /// Puts a copy in place of the link, and gives the shared memory's name back. The page stays
  /// mapped.
  void settle() const;

 private:
  std::string shared_path_;
  std::string back_link_path_;
  std::string link_path_;
  Mapping page_;
  int cause_ = 0;
};

}  // namespace kerntap::record
