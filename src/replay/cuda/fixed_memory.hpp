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
/// kernel writes out of bounds. So does a void, whose pieces all share the same memory. All other
/// addresses stay unmapped, so a wild access faults.
class FixedMemory {
 public:
  /// Throws ReplayError if the addresses or the memory cannot be had.
  FixedMemory(const read::Capture& capture, CUdevice device, CUcontext context);
  FixedMemory(const FixedMemory&) = delete;
  FixedMemory& operator=(const FixedMemory&) = delete;
  ~FixedMemory();

  /// See replay::Device.
  uint64_t take_stray_write();

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
    bool is_host = false;

    [[nodiscard]] uint64_t bytes() const { return end - begin; }
  };

  static std::vector<Range> merged(std::vector<Range> ranges, uint64_t alignment);
  void reserve(const Range& range);
  [[nodiscard]] CUmemGenericAllocationHandle create(uint64_t bytes, bool is_host) const;
  void map(const Range& range, uint64_t piece_bytes);
  void find_padding(const std::vector<Range>& pages, std::vector<Range> used);

  CUcontext context_;
  CUmemAllocationProp on_device_{};
  std::vector<Range> reserved_;
  std::vector<Range> mapped_;
  std::vector<Range> padding_;
};

}  // namespace kerntap::replay::cuda
