// One source for CUDA and OpenCL.
//
// A kernel takes the data arguments of target.hpp. If an input is not dense, the layout's sizes and
// each such input's offset and strides follow. Then come the members of one of the two structs
// below.
#pragma once

#include <cstdint>
#include <string>

#include "array/gpu/c_printer.hpp"
#include "array/jobs/job.hpp"

namespace kerntap::fusion {

/// With a transposed input, a group covers this many rows of this many threads. A warp then reads
/// whole 32-byte sectors in both directions, and the cache does the work of a shared tile.
inline constexpr int64_t kTileRows = 32;
inline constexpr int64_t kTileThreads = kGroupThreads / kTileRows;
static_assert(kTileRows == 32 && kTileThreads == 8,
              "a thread's place in a tile is written for these");

/// This many consecutive groups take tiles one below the other, which gives longer runs of the
/// transposed input.
inline constexpr int64_t kStackedTiles = 2;

struct MapCounts {
  int64_t count;
  int64_t vectors;  ///< The threads that take vectors. Those after them take an element.
};

/// The counts that a reduction takes. The divisor follows them.
struct FoldCounts {
  int64_t results;
  int64_t length;
  int64_t inner;
  int64_t vectors;  ///< How many of them a result's elements begin with.
  int64_t parts;
  int64_t team;  ///< The threads of a group that share a result; a power of two.
};

/// The elements in a vector, of which the widest fill 16 bytes. It is 1 for a large formula, which
/// has loads enough in flight, and would take longer to compile.
int64_t vector_length(const Formula& formula);

/// How many vectors a thread of a map takes, each from its own share of the elements. Loading many
/// scalars costs a third of the arithmetic on one vector, so several vectors share that.
int64_t vectors_of_thread(const Job& job);

std::string gpu_source(const Job& job, const std::string& name);

}  // namespace kerntap::fusion
