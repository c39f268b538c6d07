// A thread's floating-point mode: its rounding direction, flush-to-zero and enabled traps.
//
// A new thread inherits the mode of the thread that started it, and never sees later changes. So
// the runtime notes the mode at each launch for the CPU, and sets it on every thread that runs the
// kernel. Compilers and drivers expect the default mode, and are called in that.
#pragma once

#include <fpu_control.h>
#include <xmmintrin.h>

#include <cstdint>

namespace kerntap::compute {

/// The control bits of both x86-64 units. By default they are those that a process starts with.
struct FloatMode {
  uint32_t sse = _MM_MASK_MASK;
  fpu_control_t x87 = _FPU_DEFAULT;  ///< It governs `long double`, and `fegetround` reads it.

  /// The mode of the calling thread.
  static FloatMode current() {
    FloatMode mode{.sse = _mm_getcsr() & ~uint32_t{_MM_EXCEPT_MASK}};
    _FPU_GETCW(mode.x87);
    return mode;
  }
};

/// Gives the calling thread a mode for one scope.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(FloatMode mode) { set(mode.sse, mode.x87); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { set(sse_before_, x87_before_); }

 private:
  static void set(uint32_t sse, fpu_control_t x87) {
    _mm_setcsr(sse);
    if (x87 != FloatMode::current().x87) {
      // The x87 unit would trap at once on a flag that was raised while its trap was off.
      asm volatile("fnclex");
      _FPU_SETCW(x87);
    }
  }

  uint32_t sse_before_ = _mm_getcsr();  ///< With its exception flags, which the program may test.
  fpu_control_t x87_before_ = FloatMode::current().x87;
};

}  // namespace kerntap::compute
