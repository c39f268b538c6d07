// Asks the running processes of a trace in light mode to time their launches.
//
// The request is a time in the header of each process's file, which the process has mapped. It lies
// only a moment ahead and is renewed again and again. So the job goes back to light mode by itself
// if the command that asked is killed.
#pragma once

#include <filesystem>
#include <thread>
#include <vector>

#include "read/trace.hpp"

namespace kerntap::tool {

/// The trace's processes that can be asked: they run on this host, and record in light mode.
std::vector<read::Process*> processes_to_time(const read::Trace& trace);

/// The processes time their launches for as long as this object lasts.
class TimingRequest {
 public:
  /// Throws Failure if a file cannot be written, or another request stands.
  explicit TimingRequest(const std::vector<read::Process*>& processes);

 private:
  std::jthread renewer_;
};

}  // namespace kerntap::tool
