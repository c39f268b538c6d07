// Keeps a signal from reaching the traced program twice.
#pragma once

#include <sys/types.h>

namespace kerntap::tool {

/// Tells a signal that was sent to kerntap alone from one that went to its whole process group or
/// job, which the program has had already. Nothing in the signal says which it was. So an idle
/// process stays in the group, where the signals that its creator had blocked pile up.
class SignalWitness {
 public:
  SignalWitness() { start(); }
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness() { stop(); }

  /// Whether it has been sent `signal` since the last time that this was true.
  bool saw(int signal);

 private:
  void start();
  void stop();

  pid_t pid_ = -1;
  int input_ = -1;
  unsigned long long seen_ = 0;
};

}  // namespace kerntap::tool
