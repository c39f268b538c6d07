// Takes the samples of one thread.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "format/live_threads.hpp"
#include "run/sampler/run_encoder.hpp"
#include "run/sampler/settings.hpp"
#include "run/sampler/stacks/python_stacks.hpp"
#include "run/sampler/stacks/stack_timer.hpp"
#include "run/sampler/stacks/unwinder.hpp"
#include "run/sampler/thread_status.hpp"

namespace kerntap::sampler {

/// What the threads of a process share.
struct ProcessParts {
  pid_t pid;
  const Settings& settings;
  const format::LiveThreads::Head& head;
  SampleWriter& writer;
  PythonStacks python;
  Unwinder unwinder;
  /// Whether the program is the interpreter itself, so that no native code in it is the user's.
  bool is_python = false;
  bool are_timers_refused = false;
};

class SampledThread {
 public:
  /// What the recorder says of the thread at this instant.
  struct Published {
    format::LiveThreads::Thread addresses;
    int64_t last_record_ns = 0;
    /// Whether the trace has this instant anyway, as inside a kernel, or is not meant to have it.
    bool is_accounted_for = false;
  };

  SampledThread(ProcessParts& process, pid_t tid);

  /// Takes a sample. The next is expected after `pause_ns`.
  void look(const Published& published, int64_t time_ns, int64_t pause_ns);

  /// The time of the last look, or 0.
  [[nodiscard]] int64_t looked_ns() const { return latest_.time_ns; }

  /// Hands the samples that can no longer change to the writer.
  void write_some(int64_t time_ns);

  /// Hands over all of them, and forgets the numbers of their calls.
  void write_all();

 private:
  /// Fills the state and the call.
  void observe(const Published& published, Sample& sample, int64_t pause_ns);
  void mark_preempted(int64_t waited_ns, int64_t time_ns);
  uint64_t blocked_native_call(const Activity& activity, uint64_t caller);
  /// The thread has had a core for `ran_ns` since the last look.
  void add_running_native_call(Sample& sample, int64_t ran_ns, int64_t pause_ns);
  /// Returns false if there can be none.
  bool start_timer();

  ProcessParts& process_;
  pid_t tid_;
  ThreadStatus status_;
  MemorySnapshot python_memory_;
  MemorySnapshot stack_memory_;
  RunEncoder encoder_;
  /// The latest samples. What is learnt a little later can still change them.
  std::deque<Sample> held_;
  Sample latest_;
  std::optional<Schedule> schedule_;  ///< At the latest look, if that read it.
  /// Whether the latest sample was of a blocked thread, and so holds until the thread runs again.
  bool is_latest_lasting_ = false;
  int64_t unmarked_ns_ = 0;  ///< The time that it has waited for a core, and that no sample shows.

  std::optional<StackTimer> timer_;
  int looks_in_need_ = 0;         ///< How many looks have wanted a timer.
  int64_t copies_ = 0;            ///< How many of its copies have been used.
  int64_t uncopied_ns_ = 0;       ///< How long the thread has run in this gap since the last copy.
  int looks_since_need_ = 0;      ///< How many have not, since the last that did.
  int64_t running_since_ns_ = 0;  ///< The last look that did not find it running in a gap.
  Sample timed_;                  ///< The time and the call of the timer's latest copy.
};

}  // namespace kerntap::sampler
