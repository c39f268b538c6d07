// A thread's call of the driver, from the moment that it is caught until it has returned.
//
// A call is caught in one of two ways. Usually it passes through one of the tap's own entry points
// (entry_points.hpp), which needs no CUPTI. In a process that has lost kerntap's LD_PRELOAD,
// CUPTI's callbacks report it instead (cupti/callbacks.hpp). Either way it goes through `begin` and
// `end`.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "taps/common/looked_up.hpp"
#include "taps/cuda/calls.hpp"

namespace kerntap::cuda {

/// Each thread has one, which needs no constructor or destructor. Only its outermost call is
/// recorded, and never one that the tap makes.
class CaughtCall {
 public:
  enum class Phase : uint8_t {
    kOutside,
    kInTap,
    kPastEntryPoint,  ///< The thread is in the driver, with a call that an entry point caught.
    kPastCallback,    ///< The same for one that a callback caught.
  };

  /// No function of the driver has more words of arguments.
  using Words = std::array<uint64_t, 16>;

  static CaughtCall& of_thread() {
    thread_local CaughtCall call{};
    return taps::looked_up(call);
  }

  /// Runs the handlers for the way in. `parameters` must last until `end`.
  void begin(const WatchedFunction& function, const void* parameters, Phase then) noexcept;

  /// Gives the call the id that CUPTI's records of it will have, unless it has one.
  void correlate(uint32_t correlation) noexcept;

  void end(CUresult result) noexcept;

  [[nodiscard]] const char* name() const { return call_.name; }
  [[nodiscard]] bool is_withheld() const { return call_.is_withheld; }

  [[nodiscard]] bool is(const WatchedFunction& function, uint32_t correlation) const {
    return function_ == &function && call_.correlation == correlation;
  }

  Phase phase;
  Words words;  ///< An entry point keeps the parameters here.

 private:
  void handle_return();
  void note_fault();

  const WatchedFunction* function_;
  Call call_;
  bool began_after_fault_;
};

/// While it lasts, the thread's calls of the driver and of CUPTI count as the tap's own.
class TapAtWork {
 public:
  TapAtWork() = default;
  TapAtWork(const TapAtWork&) = delete;
  TapAtWork& operator=(const TapAtWork&) = delete;
  ~TapAtWork() { CaughtCall::of_thread().phase = before_; }

 private:
  CaughtCall::Phase before_ =
      std::exchange(CaughtCall::of_thread().phase, CaughtCall::Phase::kInTap);
};

}  // namespace kerntap::cuda
