#pragma once

#include <pthread.h>

#include <csignal>

namespace kerntap::taps {

/// While it lasts, the calling thread takes no signals. A thread that is started meanwhile inherits
/// that, and so never takes any of the program's.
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

}  // namespace kerntap::taps
