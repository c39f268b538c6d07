// The tap's one thread, which moves results into the trace while the program runs.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>

namespace kerntap::cuda {

/// A thread that collects CUPTI's finished records every 50 ms, and relates its clock to the
/// host's. After a device fault or a kill, the times still in CUPTI's buffers are gone, and
/// cuptiActivityFlushPeriod does not save them.
class Flusher {
 public:
  Flusher();
  Flusher(const Flusher&) = delete;
  Flusher& operator=(const Flusher&) = delete;
  ~Flusher();

 private:
  void run();
  void write_clock_pair();

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::optional<int64_t> offset_ns_;
  std::thread thread_;
};

}  // namespace kerntap::cuda
