// Follows each command from its enqueue until its times or its error are in the trace.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "taps/opencl/device.hpp"

namespace kerntap::opencl {

struct CommandBlock;

/// A queue's commands whose outcomes are not yet written.
///
/// An event callback writes most outcomes. But drivers call back late, and some never do for a
/// command that failed, so `settle` asks the driver whenever the program has learnt of an ending.
class InFlight {
 public:
  /// Names a command among those of its queue. 0 names none.
  using Ticket = uint64_t;

  /// All the launches of a command buffer's replay. It is null for any other command.
  using Replay = std::unique_ptr<std::vector<uint64_t>>;

  /// Follows a command, and takes over one reference to its event. Of one that `is_marker`, the
  /// trace gets no times, but only that it has finished.
  Ticket watch(Device& device, cl_event event, uint64_t launch, int64_t host_ns, Replay replay,
               bool is_marker);

  /// Writes the outcome of one command, if it has ended.
  void settle(Ticket ticket);

  enum class Reach : uint8_t { kToFirstUnfinished, kAll };

  /// Writes the outcomes of the commands that have ended, and returns whether all have. It never
  /// waits for one.
  bool settle(Reach reach);

 private:
  void add_block();

  std::mutex mutex_;
  std::deque<std::shared_ptr<CommandBlock>> blocks_;
  std::shared_ptr<CommandBlock> spare_;
  uint64_t block_count_ = 0;
  size_t tidy_at_ = 0;
};

}  // namespace kerntap::opencl
