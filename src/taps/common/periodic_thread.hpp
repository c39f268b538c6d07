// A tap's own thread, which moves results into the trace while the program runs.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "taps/common/signals_blocked.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::taps {

/// Calls a function again and again until it is stopped.
class PeriodicThread {
 public:
  static constexpr std::chrono::milliseconds kPeriod{50};

  void start(void (*work)()) {
    const SignalsBlocked blocked;
    thread_ = std::thread([this, work] { run(work); });
    owner_ = getpid();
  }

  /// It does nothing in a forked child, which does not have the thread.
  void stop() {
    if (owner_ == getpid() && thread_.joinable()) {
      {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
      }
      wake_.notify_one();
      thread_.join();
    }
  }

 private:
  void run(void (*work)()) {
    pthread_setname_np(pthread_self(), "kerntap");
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, kPeriod, [this] { return stopping_; })) {
      lock.unlock();
      or_count(KERNTAP_COUNTER_LOST_OUTCOMES, work);
      lock.lock();
    }
  }

  pid_t owner_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace kerntap::taps
