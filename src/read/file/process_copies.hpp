// Users copy files into a trace, to gather a job's hosts or to keep a backup. So a process is known
// by its header and not by its file's name, and only the fullest of its files is read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "format/layout.hpp"

namespace kerntap::read {

/// Equal in all copies of a process's file, and in no others. Processes sort by when they started.
struct ProcessIdentity {
  explicit ProcessIdentity(const format::FileHeader& header);

  int64_t start_unix_ns;
  std::string file_name;  ///< The one that the process gave its file, with its host and pid.

  auto operator<=>(const ProcessIdentity&) const = default;
};

struct ProcessCopy {
  std::filesystem::path path;
  format::FileHeader header;
};

/// Of one or more files of a process, the one that goes furthest. Throws TraceError.
const ProcessCopy& fullest_copy(const std::vector<ProcessCopy>& copies);

}  // namespace kerntap::read
