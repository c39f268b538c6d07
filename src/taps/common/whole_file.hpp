// Reads a file without C++ streams.
#pragma once

#include <array>
#include <cstdio>
#include <memory>
#include <string>

namespace kerntap::taps {

/// Empty if the file cannot be read. A stream would more than double the tap's size, and could leak
/// its descriptor into a child that another thread starts.
inline std::string read_whole_file(const std::string& path) {
  std::string bytes;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             std::fclose);
  for (std::array<char, 4096> part;
       file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0;) {
    bytes.append(part.data(), std::fread(part.data(), 1, part.size(), file.get()));
  }
  return bytes;
}

}  // namespace kerntap::taps
