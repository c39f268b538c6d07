// Calls that are too short to record one by one, such as those of BLAS level 1, are only counted.
// In light mode every launch is counted too, because the file keeps only the newest.
//
// The counts lie in the process's file, in the chunks of the counts lane, and change in place. So
// they are up to date when the process is killed. Such a chunk holds cells instead of records. Each
// cell is written by one thread, and a reader adds up the cells of all threads.
#pragma once

#include <array>
#include <cstdint>

namespace kerntap::format {

struct CountCell {
  enum class Kind : uint32_t {
    kCalls = 1,              ///< The calls of the routine `kernel`, and their flops.
    kCallsWithoutFlops = 2,  ///< The same for a routine whose flops are not known.
    kLeftOut = 3,            ///< The calls that --only left out.
    kFlopsInMarks = 4,       ///< Flops of the other cells that a mark around the calls states too.
    /// The launches of `kernel` from `context`. Either is 0 in a cell that takes what is left over.
    kLaunches = 5,
  };

  Kind kind;
  uint32_t kernel;
  uint64_t calls;
  uint64_t flops;
  uint32_t context;
  std::array<uint8_t, 36> padding;  ///< It keeps the cells of two threads off one cache line.
};
static_assert(sizeof(CountCell) == 64);

}  // namespace kerntap::format
