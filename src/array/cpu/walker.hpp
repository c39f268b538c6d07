// Runs the CPU's generated loop over arrays of any layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "array/cpu/cpu_source.hpp"
#include "array/cpu/gather.hpp"

namespace kerntap::fusion {

/// A job for the CPU. It points to no node, so it may outlast them.
struct CpuWork {
  struct Sink {
    std::byte* data;
    int64_t each_bytes;
  };

  BlockLoop* loop = nullptr;
  int64_t block_length = 0;
  size_t vector_bytes = 0;
  std::vector<Source> inputs;
  std::vector<Sink> outputs;
  std::vector<Bytes> scalars;
  Layout layout;
  bool bypasses_cache = false;

  // For a reduction.
  FinishLoop* finish = nullptr;
  Slabs slabs{};
  int64_t parts = 1;
  int64_t total_bytes = 0;
  Bytes identity{};
  Bytes divisor{};
};

/// Feeds a range of elements to the generated loop: in place where an input is contiguous, and else
/// through one thread's scratch memory.
class Walker {
 public:
  void begin(const CpuWork& work);

  /// Computes those elements into the work's outputs.
  void map(int64_t first, int64_t count);

  /// Merges them into totals. With a mask of 0, those are one block.
  void fold(int64_t first, int64_t count, Stream totals);

  /// For the next call alone, an input's elements are these.
  void provide(size_t input, std::byte* elements) { provided_[input] = elements; }

  /// Memory for the caller, aligned to 64, for each input and one more.
  std::byte* spare(size_t index, int64_t bytes) { return scratch(index, kSpare, bytes); }

 private:
  enum Use : uint8_t { kGathered, kTail, kSpare, kUses };
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  std::byte* scratch(size_t stream, Use use, int64_t bytes);
  [[nodiscard]] int64_t bytes_of(size_t stream) const;
  void cover(int64_t first, int64_t count);
  int64_t point_inputs(int64_t first, int64_t count);
  void run(int64_t count);
  void run_tail(int64_t done, int64_t count);

  const CpuWork* work_ = nullptr;
  bool has_padded_ = false;  ///< Whether this task has had a block that was not full.
  std::vector<Stream> streams_;
  std::vector<Stream> tails_;
  std::vector<std::byte*> provided_;
  std::vector<std::vector<Line>> scratch_;
};

}  // namespace kerntap::fusion
