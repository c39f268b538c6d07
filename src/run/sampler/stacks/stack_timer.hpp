// Gets the registers and the stack of a thread that is running, which /proc does not give.
//
// It is a timer on the thread's own CPU time, from perf_event_open(2). When it fires, the kernel
// copies the top of the thread's stack into a buffer of kerntap's. The thread gets no signal, none
// of its system calls is cut short, and no hardware counter is taken.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "run/sampler/stacks/unwinder.hpp"

namespace kerntap::sampler {

struct StackCopy {
  int64_t time_ns = 0;
  Registers registers;
  std::vector<uintptr_t> words;  ///< From the stack pointer upwards.

  [[nodiscard]] std::optional<uintptr_t> word_at(uintptr_t address) const {
    const size_t index = (address - registers.stack_pointer) / sizeof(uintptr_t);
    return index < words.size() ? std::optional(words[index]) : std::nullopt;
  }
};

class StackTimer {
 public:
  /// Whether another may be made. Each takes memory that the system counts as locked. Room is kept
  /// for main threads, so that the workers of one process cannot take it all.
  static bool has_room(bool is_main_thread);

  explicit StackTimer(pid_t tid);
  StackTimer(const StackTimer&) = delete;
  StackTimer& operator=(const StackTimer&) = delete;
  ~StackTimer();

  /// The errno with which the system refused it, or 0. The rest is only for one that it allowed.
  [[nodiscard]] int refusal() const { return refusal_; }

  /// Makes it fire about once in each `period_ns`, or stops it if that is 0.
  void set_period(int64_t period_ns);
  [[nodiscard]] int64_t period_ns() const { return period_ns_; }

  /// The newest copy since the last call, or null. It is valid until the next call.
  const StackCopy* take();

 private:
  /// Copies from the buffer, which is a ring.
  void copy_out(uint64_t position, void* out, size_t bytes) const;

  int event_ = -1;
  int refusal_ = 0;
  perf_event_mmap_page* page_ = nullptr;
  int64_t period_ns_ = 0;
  StackCopy copy_;
};

}  // namespace kerntap::sampler
