// Finds the native stack of another process's thread.
//
// For a thread that is blocked, the system tells only its instruction and its stack pointer. That
// is enough for optimized code. But a function that keeps a frame pointer, as all do at -O0, counts
// its frame from that register, whose value is unknown unless a function that it called has saved
// it. The size of such a frame is read from the instructions that made it, and the result is
// believed only if a call lies just before the return address that it leads to.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "run/sampler/sample_writer.hpp"
#include "run/sampler/stacks/code_map.hpp"

namespace kerntap::sampler {

struct Registers {
  uintptr_t instruction = 0;
  uintptr_t stack_pointer = 0;
  std::optional<uintptr_t> frame_pointer;
};

class Unwinder {
 public:
  /// Gives the word at an address of the thread's stack, or nothing past its end.
  using StackReader = std::function<std::optional<uintptr_t>(uintptr_t)>;

  Unwinder(pid_t pid, SampleWriter& writer) : code_(pid), memory_(pid), writer_(writer) {}

  /// Finds the frames, up to the first that lies in the `end_bytes` from `end`.
  void unwind(const Registers& registers, const StackReader& stack, uintptr_t end = 0,
              uintptr_t end_bytes = 0);

  /// Writes the frames that were last found as calls within `caller`, and returns the innermost.
  uint64_t define(uint64_t caller);

 private:
  struct NativeFrame {
    const CodeMap::Region* region;
    uintptr_t address;  ///< Within the instruction.
  };

  /// What lies before a word that may be a return address, from the worst sign to the best.
  enum class CallBefore : uint8_t { kNone, kOfAnother, kThroughPointer, kOfFunction };

  /// Moves the registers to the caller's frame. Returns false if there is none, or it is unknown.
  bool step_out(const CodeMap::Region& region, Registers& registers, const StackReader& stack);
  /// The top of a frame whose frame pointer is unknown.
  std::optional<uintptr_t> find_top(const CodeMap::Region& region, const FrameRule& rule,
                                    const Registers& registers, const StackReader& stack);
  CallBefore call_before(uintptr_t word, uintptr_t function);
  /// The function that a call of `target` reaches, if that is a stub of the dynamic linker.
  uintptr_t through_stub(uintptr_t target);

  CodeMap code_;
  MemorySnapshot memory_;  ///< For the instructions that `find_top` reads.
  SampleWriter& writer_;
  std::vector<NativeFrame> frames_;  ///< Innermost first.
};

}  // namespace kerntap::sampler
