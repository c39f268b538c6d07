// Knows what a replay's device holds, as a hash for each block. So a run restores only the blocks
// that the run before it has changed, and only the blocks that differ are compared value by value.
#pragma once

#include <string>
#include <vector>

#include "replay/device.hpp"

namespace kerntap::replay {

/// All the bytes that it takes and gives have the program's addresses in their pointers.
class MemoryState {
 public:
  MemoryState(const Job& job, Device& device);

  /// Gives the device the memory that the launch started from.
  void restore();

  /// Reads every region back from the device after a run. It returns one hash of all their bytes,
  /// which tells whether two runs gave the same results.
  capture::Hash read_back();

  /// The indices of the region's blocks that now differ from those contents.
  [[nodiscard]] std::vector<uint64_t> differing_blocks(size_t region,
                                                       const capture::Contents& contents) const;

  /// Some of the bytes that the device has now.
  [[nodiscard]] std::string part(size_t region, uint64_t offset, uint64_t bytes) const;

 private:
  struct BlockState {
    capture::Hash hash;
    /// Whether it has pointers that were translated. They may be another variant's by now.
    bool has_pointers = false;
  };

  const std::vector<capture::Region>& regions_;
  const read::BlockFile& blocks_;
  Device& device_;
  std::vector<std::vector<BlockState>> states_;
};

}  // namespace kerntap::replay
