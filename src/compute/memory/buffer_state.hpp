// What lies behind a public Buffer: its memory, and the queues that are still using it.
#pragma once

#include <memory>
#include <vector>

#include "compute/device_state.hpp"
#include "compute/memory/allocator.hpp"
#include "compute/queues/command.hpp"
#include "compute/spin_lock.hpp"

namespace kerntap::compute {

class BufferState {
 public:
  /// From the device's manager. `writer` is the queue that will use it first, if that is sure.
  BufferState(DeviceState& device, size_t bytes, QueueState* writer = nullptr);

  /// The user's own host memory, or handle.
  BufferState(DeviceState& device, size_t bytes, void* given, bool is_host);

  BufferState(const BufferState&) = delete;
  BufferState& operator=(const BufferState&) = delete;
  ~BufferState();

  [[nodiscard]] DeviceState& device() const { return device_; }
  [[nodiscard]] void* const& handle() const { return block_.handle; }
  [[nodiscard]] size_t bytes() const { return block_.bytes; }

  /// No other buffer of the process ever has it.
  [[nodiscard]] uint64_t number() const { return number_; }

  void note_use(const Command& command);
  void sync();

  /// Adds an event for each other queue whose work on it is not known to have ended.
  void add_work_of_others(const QueueState& own, std::vector<Event>& events);

 private:
  void let_go() noexcept;
  void note_first_use(const Command& command);

  DeviceState& device_;
  static inline std::atomic<uint64_t> count = 0;
  const uint64_t number_ = ++count;
  Block block_;
  void* wrapped_host_ = nullptr;  ///< It is set only if the driver has to be told to let go of it.
  SpinLock uses_lock_;
};

}  // namespace kerntap::compute
