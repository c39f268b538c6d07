// Reads a file into a string.
#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace kerntap::compute {

/// The result is empty if the file cannot be read.
inline std::string whole_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

}  // namespace kerntap::compute
