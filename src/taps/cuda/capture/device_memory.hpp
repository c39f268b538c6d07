// Reads a CUDA context's memory for a capture.
#pragma once

#include "probes/capture/launch_capture.hpp"
#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// It copies on a stream of its own, which waits for none of the program's.
class DeviceMemory final : public probes::CapturedMemory {
 public:
  /// Loading code can wait for the whole device, so `may_load_code` must be false if other streams
  /// may be running. Throws probes::Refused.
  DeviceMemory(CUcontext context, bool may_load_code);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() override;

  void read(size_t index, const capture::Region& region, uint64_t offset,
            std::span<char> out) override;
  std::vector<bool> zero_blocks(const capture::Region& region) override;
  std::optional<probes::AddressMap::Piece> allocation_at(uint64_t address) override;

 private:
  CUcontext context_;
  bool may_load_code_;
  CUstream stream_ = nullptr;
};

}  // namespace kerntap::cuda
