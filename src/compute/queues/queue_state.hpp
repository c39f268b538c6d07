// A queue numbers its commands, and knows up to which number they are issued and complete.
//
// A command goes straight to the driver if that can do all its waiting. Otherwise it is held, with
// all that follow it, for a thread of the queue's own. On the CPU, that thread runs them too. If
// the system refuses that thread, the thread that launches does its work before it goes on.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "compute/device_state.hpp"
#include "compute/queues/command.hpp"

namespace kerntap::compute {

class QueueState : public std::enable_shared_from_this<QueueState> {
 public:
  QueueState(DeviceState& device, QueueOptions options)
      : device_(device), stream_(device.driver->new_stream(options)), is_timed_(options.timed) {}
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;
  ~QueueState();

  [[nodiscard]] DeviceState& device() const { return device_; }
  [[nodiscard]] bool is_timed() const { return is_timed_; }
  [[nodiscard]] void* native() const { return stream_->native(); }

  /// Throws if the driver refuses it at once.
  std::shared_ptr<Command> submit(const Operation& operation, std::shared_ptr<Function> function,
                                  std::span<const Event> after);

  /// On the CPU, does a transfer on the calling thread, in no order with the queue's commands.
  void run_here(const Operation& transfer) { stream_->issue(transfer, {}); }

  /// It gets no more work, so its thread need not wait for any.
  void retire();

  [[nodiscard]] uint64_t last() const { return last_.load(std::memory_order_acquire); }
  [[nodiscard]] bool has_issued(uint64_t serial) const {
    return issued_.load(std::memory_order_acquire) >= serial;
  }

  /// This goes by what is already known, and does not ask the driver.
  [[nodiscard]] bool has_completed(uint64_t serial) const {
    return completed_.load(std::memory_order_acquire) >= serial;
  }

  /// Whether it has completed, with no failure left to report.
  [[nodiscard]] bool is_settled(uint64_t serial);

  // `own` is the command's marker, if it has one. Without it, these may take in later commands.
  bool poll(uint64_t serial, const std::shared_ptr<Marker>& own = nullptr);
  void await(uint64_t serial, const std::shared_ptr<Marker>& own = nullptr);
  void await_issue(uint64_t serial);

  /// Waits, and throws the failures up to `serial` that are not yet reported, as one.
  void finish(uint64_t serial);

  /// The device's fault, if the command of that number was not seen to complete before it.
  [[nodiscard]] std::shared_ptr<Failure> fault_at(uint64_t serial);

  /// Throws if the wait could never end.
  void check_may_wait(uint64_t serial) const;

  /// The queue that this thread works for, or null. The CPU's driver hands it to its team.
  static const QueueState*& inside();
  static bool is_inside_any() { return inside() != nullptr; }

 private:
  struct Held;
  struct Tail {
    std::shared_ptr<Marker> marker;
    uint64_t serial = 0;
  };

  bool gather(std::span<const Event> after, Markers& waits);
  bool try_issue(const Operation& operation, Command& command, std::span<const Event> after);
  void issue(const Operation& operation, Command& command, const Markers& waits,
             std::span<const Event> after);
  void hold(const Operation& operation, const std::shared_ptr<Command>& command,
            std::span<const Event> after);
  bool start_worker();

  /// Runs the held commands, and returns once none has come for that long.
  void work(std::chrono::milliseconds patience);
  void run(Held& held);

  // These need the lock.
  Tail tail_past(uint64_t serial);
  void note_reached(uint64_t serial, const std::string& fault);

  DeviceState& device_;
  std::unique_ptr<Stream> stream_;
  const bool is_timed_;
  const uint64_t number_ = next_number();
  static uint64_t next_number();

  std::mutex mutex_;
  std::atomic<uint64_t> last_ = 0;
  std::atomic<uint64_t> issued_ = 0;
  std::atomic<uint64_t> completed_ = 0;
  Tail tail_;

  std::atomic<uint64_t> faulted_from_ = UINT64_MAX;
  uint64_t faulted_to_ = 0;
  std::shared_ptr<Failure> fault_;
  std::deque<std::pair<uint64_t, std::shared_ptr<Failure>>> unreported_;

  std::deque<std::shared_ptr<Held>> held_;
  bool has_worker_ = false;
  bool is_retired_ = false;
  std::condition_variable has_work_;
  std::condition_variable progressed_;
};

}  // namespace kerntap::compute
