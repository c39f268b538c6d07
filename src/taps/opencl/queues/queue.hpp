// What the tap knows about each of the program's command queues.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "taps/common/overlap.hpp"
#include "taps/common/unmarked_launches.hpp"
#include "taps/opencl/device.hpp"
#include "taps/opencl/queues/in_flight.hpp"
#include "taps/opencl/queues/unseen.hpp"

namespace kerntap::opencl {

/// How the program created a queue with an array of properties.
struct QueueRequest {
  Target creator;
  std::vector<cl_queue_properties> properties;  ///< It is empty if the array was null.
};

/// A command queue. It is remembered until its handle is reused, since its events may outlive it.
struct Queue {
  /// Null if `handle` is no queue.
  static Queue* of(const Dispatch& next, cl_command_queue handle);

  /// Returns only a queue that the tap has seen before, so `handle` may be any word at all.
  static Queue* find(const void* handle);

  /// Writes the outcomes of every queue's commands that have ended.
  static void settle_all();

  /// Whether the program still holds a queue of that context.
  static bool any_in(cl_context context);

  /// Writes the outcomes of this queue's commands up to the first that has not ended, and that of
  /// `ended`, which on an out-of-order queue may lie beyond. The probes collect too.
  void settle(InFlight::Ticket ended = 0);

  /// Call it when the driver has taken a launch that gets no outcome.
  void note_untimed() { has_untimed_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool has_untimed() const { return has_untimed_; }

  /// Call it when the program has learnt that a launch has finished. It writes that down only if
  /// the queue has untimed launches, since the others have their outcomes, and never after a fault.
  void note_finished(uint64_t launch);

  /// Whether its last launch is not known to have finished.
  bool may_be_busy();

  /// Makes the next launch depend on these.
  void add_waits(const std::vector<uint64_t>& launches);

  /// Moves the launches from `add_waits` into `deps`, which stays sorted and distinct.
  void take_waits(std::vector<uint64_t>& deps);

  std::atomic<cl_context> context = nullptr;
  cl_device_id device_handle = nullptr;
  Device* device = nullptr;
  uint64_t number = 0;
  bool out_of_order = false;
  /// Whether the tap turned profiling on, which the program must not see.
  bool profiling_forced = false;
  /// What the program asked for, if the tap changed its array of properties.
  std::shared_ptr<const QueueRequest> asked;
  std::atomic<uint64_t> last_launch = 0;
  std::atomic<int64_t> references = 0;  ///< The program's own.
  taps::UnmarkedLaunches unmarked;
  taps::Overlap overlap;
  InFlight in_flight;
  UnseenWork unseen;

 private:
  std::mutex mutex_;
  std::atomic<bool> has_untimed_ = false;
  std::atomic<uint64_t> last_finished_ = 0;
  std::atomic<bool> has_waits_ = false;
  std::set<uint64_t> waits_;
};

}  // namespace kerntap::opencl
