#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "hardware/setup.hpp"

namespace kerntap::tool {

/// How many of a CUDA launch's blocks a multiprocessor can hold at once.
struct Occupancy {
  enum Limit : uint8_t { kThreads, kBlocks, kRegisters, kSharedMemory, kBarriers };
  static constexpr std::array<std::string_view, 5> kLimitNames = {"threads", "blocks", "registers",
                                                                  "shared_memory", "barriers"};

  uint64_t blocks = 0;
  double share = 0;           ///< Of the warps that it could hold.
  std::vector<Limit> limits;  ///< Each that allows no more blocks.
  double wave_blocks = 0;     ///< Those of the whole device.
  double waves = 0;
};

/// Nothing unless the trace has the device's limits, and the launch could run.
std::optional<Occupancy> occupancy_of(const Setup& setup);

}  // namespace kerntap::tool
