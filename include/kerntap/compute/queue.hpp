#pragma once

#include <chrono>
#include <memory>
#include <utility>

namespace kerntap::compute {
class Command;
class QueueState;
}  // namespace kerntap::compute

#pragma GCC visibility push(default)
namespace kerntap {

/// The end of one launch or transfer. A default one has always ended.
class Event {
 public:
  Event() = default;
  explicit Event(std::shared_ptr<compute::Command> command) : command_(std::move(command)) {}

  /// Returns when it has ended. Throws if it failed, or if an event that it waited for did.
  void wait() const;

  /// Whether it has ended, well or not. It does not wait.
  [[nodiscard]] bool is_done() const;

  /// Waits, and gives its time on the device. Throws if it was made with `.timed = false`.
  [[nodiscard]] std::chrono::nanoseconds duration() const;

  [[nodiscard]] const std::shared_ptr<compute::Command>& state() const { return command_; }

 private:
  std::shared_ptr<compute::Command> command_;
};

struct QueueOptions {
  /// False stands for `.timed = false` on all its work, and spares the driver's clock.
  bool timed = true;
};

/// Runs its work in order, beside that of other queues. In options, a default one stands for the
/// device's own.
class Queue {
 public:
  Queue() = default;
  explicit Queue(std::shared_ptr<compute::QueueState> state) : state_(std::move(state)) {}

  /// Waits for all its work so far. Throws the failures that no wait has thrown yet, as one.
  void wait() const;

  /// Its CUstream or cl_command_queue; null on the CPU.
  [[nodiscard]] void* native() const;

  [[nodiscard]] const std::shared_ptr<compute::QueueState>& state() const { return state_; }

 private:
  std::shared_ptr<compute::QueueState> state_;
};

}  // namespace kerntap
#pragma GCC visibility pop
