// What the runtime tells the trace. On CUDA and OpenCL the taps record the launches themselves.
#pragma once

#include <span>
#include <vector>

#include "compute/queues/command.hpp"
#include "kerntap/trace_runtime.h"

namespace kerntap::compute {

/// While it lasts, the next launch that a tap sees on this thread is the command's.
class TracedIssue {
 public:
  TracedIssue(Command& command, std::span<const Event> after);
  TracedIssue(const TracedIssue&) = delete;
  TracedIssue& operator=(const TracedIssue&) = delete;
  ~TracedIssue();

 private:
  Command& command_;
  std::vector<uint64_t> deps_;
  kerntap_order order_{};
};

// These follow a held command from when it is queued until it ends.
void trace_held(Operation& operation, Command& command, uint64_t queue,
                std::span<const Event> after);
void trace_skipped(const Operation& operation, const Command& command,
                   std::span<const Event> after);
void trace_ran(const Command& command, int64_t start_ns);

}  // namespace kerntap::compute
