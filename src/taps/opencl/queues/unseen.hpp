// Work that a program gives to a queue and that the tap does not record. It can crash or hold the
// queue up, so `blame` must not be certain of any launch while such work may be running.
//
// It counts in KERNTAP_COUNTER_UNSEEN_WORK from the moment the call begins. It stops counting when
// clFinish has waited for it, or when a later launch of an in-order queue states
// KERNTAP_FACT_BEHIND_UNSEEN, because the end of that launch then shows that the work is over.
#pragma once

#include <atomic>
#include <cstdint>

#include "record/recorder.h"
#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

/// The calls that have put unseen work into one queue, have returned, and still count.
class UnseenWork {
 public:
  void add(uint64_t calls) { calls_.fetch_add(calls, std::memory_order_relaxed); }

  /// Takes the calls so far. The caller must pass their number to `resolve`.
  uint64_t take() {
    return calls_.load(std::memory_order_relaxed) != 0
               ? calls_.exchange(0, std::memory_order_relaxed)
               : 0;
  }

  /// Stops counting those calls if they are now accounted for, and else puts them back.
  void resolve(uint64_t calls, bool accounted_for) {
    if (calls != 0 && accounted_for) {
      kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK, 0 - calls);
    } else if (calls != 0) {
      add(calls);
    }
  }

 private:
  std::atomic<uint64_t> calls_ = 0;
};

/// Make one around a call whose work is not recorded. If `queue` is not a queue that the tap knows,
/// the work counts for the rest of the process's life.
class UnseenCall {
 public:
  explicit UnseenCall(const void* queue) noexcept;
  UnseenCall(const UnseenCall&) = delete;
  UnseenCall& operator=(const UnseenCall&) = delete;
  ~UnseenCall();

 private:
  UnseenWork* work_ = nullptr;
};

/// Returns a stub for an entry of the dispatch table that is newer than the tap. The table gives no
/// names, so a call counts as unseen work if its first argument is a queue.
void* cover_newer_entry(const Dispatch& next, void* function);

}  // namespace kerntap::opencl
