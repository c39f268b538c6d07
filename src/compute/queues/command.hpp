// What lies behind a public Event: one operation in a queue, and how it ended.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "compute/driver.hpp"

namespace kerntap::compute {

/// Why a command failed. The commands that failed because of it share the same object.
struct Failure {
  std::string message;
  std::atomic<bool> is_reported = false;
};

/// An operation that a queue has taken. Its queue may change it until
/// `QueueState::has_issued(serial)`, and nobody changes it after that.
class Command {
 public:
  /// As in "kernel 'saxpy' on cuda:0".
  [[nodiscard]] std::string subject() const;

  /// Waits, and returns why it failed, or null.
  [[nodiscard]] std::shared_ptr<Failure> outcome() const;

  std::shared_ptr<QueueState> queue;
  std::shared_ptr<Function> function;  ///< Null for a transfer.
  Operation::Kind kind{};
  bool timed = false;
  uint64_t serial = 0;
  std::shared_ptr<Marker> marker;
  std::chrono::nanoseconds cpu_time{};
  std::shared_ptr<Failure> failure;
  bool is_skipped = false;  ///< The failure is that of a dependency.

  /// The launches that stand for it in the trace: its own, or for an empty one, its dependencies.
  std::vector<uint64_t> launches;
};

}  // namespace kerntap::compute
