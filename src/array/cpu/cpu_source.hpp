// The CPU's generated code knows no shapes. It loops over contiguous blocks, which a Walker feeds
// it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "array/cpu/instruction_set.hpp"
#include "array/jobs/job.hpp"

namespace kerntap::fusion {

/// The block that begins with element i lies at element `i & mask`. So with a mask of 0, an input
/// is the same block each time, and a reduction adds all blocks into one.
struct Stream {
  std::byte* data;
  int64_t mask;
};

/// `streams` are the inputs and then the outputs, or a reduction's totals. `count` is a positive
/// multiple of the block's length. To bypass the cache, the outputs must be aligned to 64 bytes.
using BlockLoop = void(const Stream* streams, const Bytes* scalars, int64_t count,
                       bool bypasses_cache);

/// Reduces the middle of `outer` by `length` by `inner` totals. Without a divisor, it stores totals
/// and not results.
using FinishLoop = void(const std::byte* totals, std::byte* target, int64_t outer, int64_t length,
                        int64_t inner, const Bytes* divisor);

struct CpuSource {
  std::string text;
  int64_t block_length;
  int64_t weight;  ///< Roughly, the instructions for an element.
};

/// Its BlockLoop has that name, and a reduction's FinishLoop is `finish`.
CpuSource cpu_source(const Formula& formula, const std::string& name, const InstructionSet& set);

}  // namespace kerntap::fusion
