// The machine that kerntap itself is running on, described as a trace describes its hosts.
#pragma once

#include <unistd.h>

#include <array>
#include <climits>
#include <fstream>
#include <string>

namespace kerntap::read {

inline std::string this_host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

/// The processor's model. It is empty if the system does not say.
inline std::string this_host_cpu() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (const size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2, line.find_last_not_of(' ') - colon - 1);
    }
  }
  return "";
}

}  // namespace kerntap::read
