// Detects races between threads that launch into the same stream.
#pragma once

#include <atomic>

namespace kerntap::taps {

/// Notices two threads issuing to one stream at once. Their launches may then run in another order
/// than they are written in.
class Overlap {
 public:
  /// Returns whether another call is under way.
  bool enter() { return calls_.fetch_add(1, std::memory_order_acq_rel) > 0; }
  void leave() { calls_.fetch_sub(1, std::memory_order_acq_rel); }

 private:
  std::atomic<int> calls_ = 0;
};

}  // namespace kerntap::taps
