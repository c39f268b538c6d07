// A process's launches are read in parts, so that several cores can share one file and a command
// can skip what it does not need.
#pragma once

#include <cstdint>
#include <vector>

#include "read/process.hpp"

namespace kerntap::read {

/// A stretch of the times at which launches were issued, in nanoseconds since the trace's start.
struct Window {
  int64_t from_ns = INT64_MIN;
  int64_t to_ns = INT64_MAX;
};

/// The launches and spans of one process that began within a window. Each launch and span is in
/// exactly one of the process's parts.
struct Part {
  Process* process = nullptr;
  Window window;

  [[nodiscard]] bool begins_process() const { return window.from_ns == INT64_MIN; }
};

/// Cuts a process into parts, in order of time. The cuts depend only on its file, so results do not
/// depend on the number of cores.
inline std::vector<Part> parts_of(Process& process) {
  return {{.process = &process}};
}

}  // namespace kerntap::read
