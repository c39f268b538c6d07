// The C++ half of trampoline.S.
#pragma once

#include <unwind.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "record/recorder.h"
#include "taps/blas/trampoline.h"

namespace kerntap::blas {

/// What each thread of an OpenMP region needs in order to run the program's own function.
struct Region {
  /// GOMP_parallel_reductions reads the first word of the data that it is given.
  uint64_t first_word;
  kerntap_team* team;
  /// The first arguments, as the program passed them.
  std::array<uint64_t, 6> integers;
};

/// One call of a tapped routine, on its thread's stack.
struct Frame {
  static constexpr size_t kIntegerRegisters = 6;

  /// Where the argument lies that is the `index`th to be an integer or a pointer.
  [[nodiscard]] const uint64_t& word(size_t index) const {
    return index < kIntegerRegisters ? integers[index] : stack[index - kIntegerRegisters];
  }

  [[nodiscard]] uintptr_t return_address() const { return stack[-1]; }

  // The arguments. After the call, the first registers of each kind hold the result.
  std::array<std::array<uint64_t, 2>, 8> vectors;
  std::array<uint64_t, kIntegerRegisters> integers;
  const uint64_t* stack;

  // What kerntap_blas_enter leaves for later.
  uint64_t serial;  ///< Shows that the frame is still on the stack.
  const int32_t* info;
  bool returns_status;
  bool is_region;
  Region region;
};

static_assert(offsetof(Frame, vectors) == KERNTAP_FRAME_VECTORS &&
              offsetof(Frame, integers) == KERNTAP_FRAME_INTEGERS &&
              offsetof(Frame, stack) == KERNTAP_FRAME_STACK &&
              sizeof(Frame) == KERNTAP_FRAME_BYTES);

/// How the trampoline goes on.
struct NextStep {
  static constexpr int64_t kJump = -1;

  void* function;
  /// How many words of arguments to copy for a call, which kerntap_blas_leave follows; or kJump.
  int64_t stack_words;
};

}  // namespace kerntap::blas

extern "C" {
void kerntap_blas_stubs();
void kerntap_blas_return();  ///< Where a recorded call returns to.
kerntap::blas::NextStep kerntap_blas_enter(kerntap::blas::Frame* frame, uint32_t stub) noexcept;
void kerntap_blas_leave(const kerntap::blas::Frame* frame) noexcept;
/// The unwinder calls it when an exception passes through the trampoline.
_Unwind_Reason_Code kerntap_blas_personality(int version, _Unwind_Action actions, uint64_t kind,
                                             _Unwind_Exception* exception,
                                             _Unwind_Context* context) noexcept;
/// Calls `function` with six words in registers, and then `count` more from `rest`.
void kerntap_blas_call(uint64_t function, const uint64_t* first, const uint64_t* rest,
                       int64_t count);
}
