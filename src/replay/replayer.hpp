// Runs one capture in this process: it restores the memory, launches the kernel and compares the
// results, as often as was asked.
#pragma once

#include <memory>

#include "replay/device.hpp"

namespace kerntap::replay {

/// What is going on, for a parent that finds this process dead.
enum class Stage : uint8_t { kPreparing, kInKernel, kInBaseline };

struct Replayed {
  Outcome outcome;
  /// It is handed back because destroying it takes time, and after a fault or a hang may never end.
  std::unique_ptr<Device> device;
};

/// The capture must be neither damaged nor a refusal. Anything that keeps the launch from running
/// becomes the outcome's problem.
Replayed replay_here(const read::Capture& capture, const Request& request, Stage& stage);

}  // namespace kerntap::replay
