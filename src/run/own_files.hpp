// Lists the process files in a trace that were written on this host.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "read/process.hpp"
#include "read/this_host.hpp"

namespace kerntap::tool {

/// Only of these processes can kerntap tell whether they are alive.
inline std::vector<std::filesystem::path> own_process_files(const std::filesystem::path& folder) {
  const std::string host = read::this_host_name();
  std::vector<std::filesystem::path> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (read::Process::is_file_of(host, entry.path()) && entry.is_regular_file(ignored)) {
      files.push_back(entry.path());
    }
  }
  return files;
}

}  // namespace kerntap::tool
