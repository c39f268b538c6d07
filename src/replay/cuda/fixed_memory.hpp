// Gives a capture's memory the addresses that it had in the program, so that every pointer in the
// arguments and in the memory itself stays valid, however it is encoded.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "read/captures/capture.hpp"
#include "replay/cuda/driver.hpp"

namespace kerntap::replay::cuda {

/// The driver maps whole pages of 2 MB. What they hold beside the regions stays zero, unless the
/// kernel writes out of bounds. All other addresses stay unmapped, so a wild access faults.
class FixedMemory {
 public:
  /// Throws ReplayError if the addresses or the memory cannot be had.
  FixedMemory(const read::Capture& capture, CUdevice device);
  FixedMemory(const FixedMemory&) = delete;
  FixedMemory& operator=(const FixedMemory&) = delete;
  ~FixedMemory();

  // These are those of replay::Device.
  uint64_t zeros_from(size_t region);
  uint64_t take_stray_write();

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
    bool is_host = false;

    [[nodiscard]] uint64_t bytes() const { return end - begin; }
  };

  /// The unused end of a framework's pool. All of it is mapped to one small piece of memory, so a
  /// replay needs little of the device, and need not read gigabytes of zeros.
  struct Tail {
    size_t region;
    Range range;
  };

  static std::vector<Range> merged(std::vector<Range> ranges, uint64_t alignment);
  void reserve(const Range& range);
  [[nodiscard]] CUmemGenericAllocationHandle create(uint64_t bytes, bool is_host) const;
  void map(const Range& range, uint64_t piece_bytes);
  void find_padding(const std::vector<Range>& pages, std::vector<Range> used);

  const read::Capture& capture_;
  CUmemAllocationProp on_device_{};
  std::vector<Range> reserved_;
  std::vector<Range> mapped_;
  std::vector<Range> padding_;
  std::vector<Tail> tails_;
};

}  // namespace kerntap::replay::cuda
