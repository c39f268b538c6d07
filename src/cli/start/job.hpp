#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kerntap::cli {

/// A parallel job, and this process's place in it.
struct Job {
  std::string name;  ///< The same in all its tasks and, as far as its launcher tells, in no others.
  uint32_t task = 0;
  uint32_t tasks = 0;
  uint32_t attempt = 0;  ///< How often the launcher has started its tasks again.
  uint64_t agent = 0;    ///< Tells the launcher on this host from another that gives the same name.
};

/// Nothing unless a launcher started this process as one of several.
std::optional<Job> current_job();

}  // namespace kerntap::cli
