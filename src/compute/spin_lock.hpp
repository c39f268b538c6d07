// A lock for the path of every launch, where a mutex would cost too much.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace kerntap::compute {

/// It suits a lock that every launch holds for only a moment. It takes one locked instruction and
/// no call, where a mutex takes two of each.
class SpinLock {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]] {
      contend();
    }
  }
  bool try_lock() noexcept { return !is_held_.exchange(true, std::memory_order_acquire); }
  void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

 private:
  /// A yield never lets a thread of lower priority run, so in the end it sleeps.
  [[gnu::noinline]] void contend() noexcept {
    constexpr int kYields = 64;
    for (int tries = 0; is_held_.load(std::memory_order_relaxed) || !try_lock();) {
      if (tries < kYields) {
        ++tries;
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
  }

  std::atomic<bool> is_held_ = false;
};

}  // namespace kerntap::compute
