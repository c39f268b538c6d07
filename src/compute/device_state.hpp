// What lies behind a public Device: its driver, its memory, its queues and its compiled programs.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "compute/driver.hpp"
#include "compute/memory/allocator.hpp"
#include "compute/memory/host_memory.hpp"
#include "compute/programs/distinct_names.hpp"
#include "compute/programs/programs.hpp"
#include "kerntap/trace_runtime.h"

namespace kerntap::compute {

/// Something that keeps buffers alive, and can give some of them up. The lazy arrays are one.
class Reclaimer {
 public:
  virtual ~Reclaimer() = default;

  /// It takes no lock, so that an allocation can ask each time.
  [[nodiscard]] virtual bool may_reclaim() const = 0;

  /// If it drops any buffer, it calls `Allocator::note_reclaimed`.
  virtual void reclaim() = 0;
};

/// An open device, which is never destroyed: drivers go down in their own order at exit.
class DeviceState {
 public:
  DeviceState(DeviceInfo found, std::unique_ptr<Driver> opened);

  [[nodiscard]] bool is_cpu() const { return info.backend == Backend::kCpu; }
  [[nodiscard]] kerntap_place place() const {
    return {static_cast<uint32_t>(info.backend), info.index};
  }

  /// A forked child has none of the device's threads, and its locks may be held for ever.
  [[nodiscard]] bool is_inherited() const { return is_inherited_; }
  void mark_inherited() { is_inherited_ = true; }
  void check_own() const {
    if (is_inherited_) [[unlikely]] {
      throw ComputeError(info.id +
                         " was opened before a fork; the child can open only the cpu anew");
    }
  }

  std::shared_ptr<QueueState> new_queue(QueueOptions options);
  [[nodiscard]] const std::shared_ptr<QueueState>& own_queue() const { return own_queue_; }

  /// The queue for copies that their caller waits for. Nothing in it waits for other work.
  [[nodiscard]] const std::shared_ptr<QueueState>& copy_queue() const { return copy_queue_; }

  /// The queue that a call's options name.
  [[nodiscard]] QueueState& choose(const Queue& queue) const;

  /// Waits for all queues, and throws nothing.
  void drain();

  const DeviceInfo info;
  const std::unique_ptr<Driver> driver;
  const bool is_traced = kerntap_is_traced() != 0;
  std::atomic<size_t> driver_bytes = 0;
  HostBudget host_budget;  ///< It applies unless the device is a GPU.
  Allocator allocator;
  std::atomic<Reclaimer*> reclaimer = nullptr;
  Programs programs;
  DistinctNames kernel_names;

 private:
  bool is_inherited_ = false;
  std::mutex mutex_;
  std::vector<std::weak_ptr<QueueState>> queues_;
  std::shared_ptr<QueueState> own_queue_;
  std::shared_ptr<QueueState> copy_queue_;
};

/// Returns what `call` does, and puts `subject()` before the cause of its failure.
template <typename Subject, typename Call>
auto on_behalf_of(const Subject& subject, const Call& call) {
  try {
    return call();
  } catch (const Unavailable& error) {
    throw Unavailable(subject() + ": " + error.what());
  } catch (const ComputeError& error) {
    throw ComputeError(subject() + ": " + error.what());
  }
}

}  // namespace kerntap::compute
