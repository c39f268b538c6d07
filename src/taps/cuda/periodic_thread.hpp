// The tap's one thread, which moves results into the trace while the program runs.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace kerntap::cuda {

/// Calls a function again and again until it is destroyed.
class PeriodicThread {
 public:
  static constexpr std::chrono::milliseconds kPeriod{50};

  explicit PeriodicThread(void (*work)());
  PeriodicThread(const PeriodicThread&) = delete;
  PeriodicThread& operator=(const PeriodicThread&) = delete;
  ~PeriodicThread();

 private:
  void run(void (*work)());

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace kerntap::cuda
