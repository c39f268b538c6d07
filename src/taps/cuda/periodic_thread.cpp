#include "taps/cuda/periodic_thread.hpp"

#include <pthread.h>

#include <csignal>

#include "taps/common/survive.hpp"
#include "taps/cuda/catching/caught_call.hpp"

namespace kerntap::cuda {
namespace {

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

PeriodicThread::PeriodicThread(void (*work)()) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this, work] { run(work); });
}

PeriodicThread::~PeriodicThread() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void PeriodicThread::run(void (*work)()) {
  pthread_setname_np(pthread_self(), "kerntap");
  const TapAtWork at_work;
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, kPeriod, [this] { return stopping_; })) {
    lock.unlock();
    taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, work);
    lock.lock();
  }
}

}  // namespace kerntap::cuda
