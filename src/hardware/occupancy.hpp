// Theoretical occupancy: how many of a launch's blocks fit on one of NVIDIA's multiprocessors.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hardware/setup.hpp"

namespace kerntap::tool {

struct Occupancy {
  enum Limit : uint8_t { kThreads, kBlocks, kRegisters, kSharedMemory, kBarriers };
  static constexpr std::array<std::string_view, 5> kLimitNames = {"threads", "blocks", "registers",
                                                                  "shared_memory", "barriers"};

  uint64_t blocks = 0;        ///< How many blocks a multiprocessor holds at once.
  double share = 0;           ///< Their warps, as a share of the most that it can hold.
  std::vector<Limit> limits;  ///< Every resource that allows no more blocks.
  double wave_blocks = 0;     ///< How many blocks the whole device holds at once.
  double waves = 0;           ///< How many times the grid fills the device.

  /// For example, "registers, shared memory".
  [[nodiscard]] std::string limits_text() const;

  /// A sentence that says how to raise it.
  [[nodiscard]] std::string_view remedy() const;
};

/// Nothing unless the device is NVIDIA's, the trace has its limits, and the launch could run.
std::optional<Occupancy> occupancy_of(const Setup& setup);

}  // namespace kerntap::tool
