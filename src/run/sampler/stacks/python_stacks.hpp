// Reads the Python stacks of another process's threads.
//
// A thread that runs changes its frames while they are read. So they are read twice, and only what
// both readings agree on is believed: the outer frames that stayed where they were, and the first
// frame inside those if it only moved on to another instruction.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/live_threads.hpp"
#include "format/python/layout.hpp"
#include "format/python/line_table.hpp"
#include "run/sampler/remote_memory.hpp"
#include "run/sampler/sample_writer.hpp"

namespace kerntap::sampler {

/// The interpreter of one process.
class PythonStacks {
 public:
  /// `list` is the address of the process's LiveThreads, and `head` is kept up to date from there.
  PythonStacks(uintptr_t list, const format::LiveThreads::Head& head, SampleWriter& writer)
      : list_(list), head_(head), writer_(writer) {}

  /// The number of a thread's innermost call. It is 0 if the thread runs no Python code, and
  /// nothing if its frames changed too fast to be read. `memory` is the thread's own snapshot.
  std::optional<uint64_t> read(const format::LiveThreads::Thread& thread, MemorySnapshot& memory);

  /// Finds the state of a main thread that has not launched, through that of `other`. The result
  /// has no state if that fails.
  format::LiveThreads::Thread find_main_thread(const format::LiveThreads::Thread& other,
                                               std::span<const format::LiveThreads::Thread> listed,
                                               const RemoteMemory& memory);

  /// Call it when the writer has begun another file.
  void forget_numbers() { codes_.clear(); }

 private:
  struct SeenFrame {
    uintptr_t address;
    uintptr_t code;
    int64_t offset;

    bool operator==(const SeenFrame&) const = default;
  };

  struct Code {
    uint16_t frees;       ///< The count of its bucket when it was read.
    uint64_t cell_count;  ///< The number of cells that were known then.
    std::string function;
    std::string file;
    format::python::LineTable table;
    std::unordered_map<int64_t, uint64_t> lines;  ///< Their numbers in the file, by offset.
  };

  /// Returns false if the process has no interpreter now.
  bool choose_layout();
  /// Fills `frames`, innermost first. Returns false if what it read cannot be a stack.
  bool walk(const format::LiveThreads::Thread& thread, MemorySnapshot& memory,
            std::vector<SeenFrame>& frames) const;
  /// `frames` have the innermost first.
  std::optional<uint64_t> define(std::span<const SeenFrame> frames, const RemoteMemory& memory);
  Code* code_at(uintptr_t address, const RemoteMemory& memory);
  std::string name_of_file(std::string path, const RemoteMemory& memory);

  uintptr_t list_;
  const format::LiveThreads::Head& head_;
  SampleWriter& writer_;
  format::LiveThreads::Python python_;
  format::python::Layout layout_{};  ///< Its version is 0 if there is no interpreter.
  std::unordered_map<uintptr_t, Code> codes_;
  std::vector<format::LiveThreads::Cell> cells_;
  uint64_t cell_count_ = 0;
  std::vector<SeenFrame> earlier_;
  std::vector<SeenFrame> later_;
};

}  // namespace kerntap::sampler
