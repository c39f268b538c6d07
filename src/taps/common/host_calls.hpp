// Records the calls in which the host waits or works for a device.
//
// A call that is meant to block, such as a synchronization, is always recorded. Its beginning is
// written before the driver runs, so that the trace of a hung program shows it. A call that is
// usually quick, such as a launch, only reads the clock, and is written afterwards if it was slow.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "record/recorder.h"
#include "taps/common/fact_list.hpp"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::taps {

/// A call that is usually quick is recorded if it takes this long.
inline constexpr int64_t kSlowCallNs = 100'000;

/// The same for the time that kerntap itself takes.
inline constexpr int64_t kNoticeableNs = 50'000;

/// What a host call is recorded as. `name` must never be freed.
struct HostFunction {
  kerntap_backend backend;
  kerntap_kind kind;
  const char* name;

  /// Begins a call, and returns the mark for `end_host_call`.
  [[nodiscard]] kerntap_mark begin(const FactList& facts = {}) const noexcept {
    const kerntap_launch span{.kernel = id(), .facts = facts.data(), .fact_count = facts.size()};
    return kerntap_recorder_span_begin(&span);
  }

  /// Writes a call that is over. A `context` of 0 stands for the thread's present one.
  [[gnu::cold, gnu::noinline]] void write(int64_t begin_ns, int64_t end_ns,
                                          const FactList& facts = {}, const char* error = nullptr,
                                          uint32_t context = 0) const noexcept {
    const kerntap_launch span{.kernel = id(),
                              .host_ns = begin_ns,
                              .facts = facts.data(),
                              .fact_count = facts.size(),
                              .context = context};
    kerntap_recorder_span(&span, end_ns, error);
  }

 private:
  struct Defined {
    uint32_t id = 0;
  };

  [[nodiscard]] uint32_t id() const noexcept {
    if (kerntap_recorder_takes_launches() == 0) {
      return KERNTAP_FILTERED_KERNEL;
    }
    Defined defined;
    or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
      auto& known = immortal<HandleMap<Defined>>();
      const uint64_t key = key_of(name) ^ (uint64_t{kind} << 56);
      if (defined = known.find(key); defined.id == 0) {
        const kerntap_kernel function{.backend = backend, .kind = kind, .symbol = name};
        defined.id = kerntap_recorder_kernel(&function);
        known.assign(key, defined);
      }
    });
    return defined.id;
  }
};

/// `error` is null if the call succeeded.
inline void end_host_call(kerntap_mark call, const char* error) {
  if (call != 0) {
    kerntap_recorder_call_end(call, error);
  }
}

/// Records that kerntap has held the thread up since `begin_ns`, if that is long enough to notice.
/// Returns the time from which the thread goes on.
inline int64_t note_overhead(kerntap_backend backend, const char* cause, int64_t begin_ns) {
  const int64_t end_ns = kerntap_recorder_now_ns();
  if (end_ns - begin_ns < kNoticeableNs) [[likely]] {
    return end_ns;
  }
  HostFunction{backend, KERNTAP_KIND_OVERHEAD, cause}.write(begin_ns, end_ns, {}, nullptr,
                                                            KERNTAP_NO_CONTEXT);
  return kerntap_recorder_now_ns();
}

inline constexpr const char* kRecordingOverhead = "recording a launch";
inline constexpr const char* kProbeOverhead = "probes";
inline constexpr const char* kCaptureOverhead = "capturing a launch";

/// A thread that asks again and again whether the device has finished is waiting too. This turns
/// its polls into one wait. Each thread has its own, which needs no constructor or destructor.
class Spin {
 public:
  /// Takes a poll. `describe` gives the wait's facts, and is called once for each wait.
  template <typename Describe>
  void poll(const HostFunction& function, int64_t begin_ns, int64_t end_ns, bool has_finished,
            Describe describe) {
    // The longer a thread has spun, the more likely a pause is only the scheduler's doing.
    if (begin_ns - last_ns_ > std::max(kLongestPauseNs, is_wait_ ? last_ns_ - first_ns_ : 0)) {
      stop();
    }
    first_ns_ = polls_++ == 0 ? begin_ns : first_ns_;
    last_ns_ = end_ns;
    if (!is_wait_ && polls_ >= kFewestPolls && last_ns_ - first_ns_ >= kNoticeableNs) {
      const FactList facts = describe();
      fact_count_ = std::min(facts.size(), facts_.size());
      std::copy_n(facts.data(), fact_count_, facts_.begin());
      function_ = function;
      const uint32_t context = kerntap_recorder_call_context();
      context_ = context != 0 ? context : KERNTAP_NO_CONTEXT;
      is_wait_ = true;
    }
    if (has_finished) {
      stop();
    } else {
      kerntap_recorder_unready_poll(end_ns);
    }
  }

  /// Call it when the thread does anything else with the device.
  void stop() {
    polls_ = 0;
    if (std::exchange(is_wait_, false)) [[unlikely]] {
      write();
    }
  }

 private:
  static constexpr uint64_t kFewestPolls = 4;
  /// This allows for a short sleep between polls. A thread that takes longer is doing other work.
  static constexpr int64_t kLongestPauseNs = 250'000;

  [[gnu::cold, gnu::noinline]] void write() const {
    FactList facts;
    for (const kerntap_fact& fact : std::span(facts_).first(fact_count_)) {
      facts.add(fact.key, fact.value);
    }
    function_.write(first_ns_, last_ns_, facts, nullptr, context_);
  }

  uint64_t polls_;
  bool is_wait_;
  int64_t first_ns_;
  int64_t last_ns_;
  HostFunction function_;
  uint32_t context_;
  std::array<kerntap_fact, 2> facts_;
  size_t fact_count_;
};

}  // namespace kerntap::taps
