#include "taps/cuda/cupti/flusher.hpp"

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <cstdlib>

#include "probes/hooks.hpp"
#include "record/recorder.h"
#include "taps/cuda/api.hpp"
#include "taps/cuda/devices.hpp"

namespace kerntap::cuda {
namespace {

constexpr std::chrono::milliseconds kPeriod(50);
constexpr int64_t kToleranceNs = 2'000;

/// A thread started meanwhile inherits the mask, and so takes none of the program's signals.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

Flusher::Flusher() {
  write_clock_pair();
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
}

Flusher::~Flusher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Flusher::run() {
  pthread_setname_np(pthread_self(), "kerntap");
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, kPeriod, [this] { return stopping_; })) {
    lock.unlock();
    write_clock_pair();
    probes::collect_periodically();
    cupti().cuptiActivityFlushAll(0);
    lock.lock();
  }
}

void Flusher::write_clock_pair() {
  // CUPTI's clock is the wall clock, so the offset changes only when that is set. The first read
  // can be slow, so it does not count.
  uint64_t cupti_ns = 0;
  cupti().cuptiGetTimestamp(&cupti_ns);
  const int64_t before_ns = kerntap_recorder_now_ns();
  const CUptiResult status = cupti().cuptiGetTimestamp(&cupti_ns);
  const int64_t spread_ns = kerntap_recorder_now_ns() - before_ns;
  const int64_t host_ns = before_ns + (spread_ns / 2);
  const int64_t offset_ns = host_ns - static_cast<int64_t>(cupti_ns);
  if (status == CUPTI_SUCCESS &&
      (!offset_ns_ || std::abs(offset_ns - *offset_ns_) > kToleranceNs + spread_ns)) {
    if (offset_ns_) {
      // The clock was set. A last pair with the old offset keeps the reader from spreading the jump
      // over all the time before it.
      const int64_t earlier_ns = host_ns - std::chrono::nanoseconds(kPeriod).count();
      kerntap_recorder_clock_pair(cupti_clock(), earlier_ns - *offset_ns_, earlier_ns, 0);
    }
    kerntap_recorder_clock_pair(cupti_clock(), static_cast<int64_t>(cupti_ns), host_ns, 0);
    offset_ns_ = offset_ns;
  }
}

}  // namespace kerntap::cuda
