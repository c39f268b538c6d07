// Turns Python frames into the trace's source lines, and remembers the results by the addresses of
// the code objects.
//
// The address of a code object that was freed is soon given to another. Comparing the contents of
// every frame's code at every launch would cost more than the launch. So the code type's
// deallocator is wrapped instead: it first makes kerntap forget the object, and then frees it as
// before.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

#include "record/context/python/interpreter.hpp"
#include "record/context/python/notebook_cells.hpp"
#include "record/session.hpp"

namespace kerntap::record::python {

/// The process has one, which is never destroyed.
class SourceLines {
 public:
  static SourceLines& instance();

  /// It changes whenever the address of a code object may have got a new meaning.
  static uint64_t epoch() { return epoch_.load(std::memory_order_acquire); }

  /// The id of the frame's source line, or 0 if it has none. `top` is the innermost frame of the
  /// calling thread, to which `frame` belongs.
  uint32_t line_of(Session& session, const Interpreter& python, Frame frame, Frame top);

  /// Calls `visit` with the line that has that id. It knows only those of a process that captures
  /// launches.
  void describe(uint32_t id, void (*visit)(const kerntap_source_line*, void*), void* user);

  /// Call it when the interpreter may have been unloaded.
  void forget_all();

 private:
  struct Code {
    std::string function;
    std::string file;
    std::unordered_map<int64_t, uint32_t> lines;  ///< By the offset of the instruction.
  };

  struct Line {
    std::string function;
    std::string file;
    uint32_t number;
  };

  SourceLines();
  void watch_frees(const Interpreter& python);
  static void free_code(Object code);

  // NOLINTNEXTLINE(readability-identifier-naming)
  static inline constinit std::atomic<uint64_t> epoch_ = 0;

  /// A thread may wait for it while it has the interpreter's lock, but never the other way round.
  std::mutex mutex_;
  std::unordered_map<Object, Code> codes_;
  std::unordered_map<uint32_t, Line> by_id_;
  NotebookCells cells_;
  Interpreter::Deallocator* wrapped_slot_ = nullptr;
  Interpreter::Deallocator original_ = nullptr;
};

}  // namespace kerntap::record::python
