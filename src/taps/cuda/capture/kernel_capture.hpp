// Captures one launch of a CUDA kernel. The launch itself is always the program's own.
#pragma once

#include <memory>
#include <optional>

#include "probes/capture/launch_capture.hpp"
#include "taps/cuda/capture/device_memory.hpp"
#include "taps/cuda/capture/quiet_device.hpp"
#include "taps/cuda/launches/issue.hpp"

namespace kerntap::cuda {

class KernelCapture {
 public:
  /// A graph's kernels use memory that PyTorch's pool regards as free.
  enum class Origin : uint8_t { kStream, kGraph };

  explicit KernelCapture(capture::Start start) : capture_(std::move(start)) {}

  /// Saves all that the launch starts from. `prepare` must bring the device to just before the
  /// launch, or throw probes::Refused. If this returns false, the refusal has been written.
  bool begin(const Work& work, Origin origin,
             const std::function<const QuietDevice&()>& prepare) noexcept;

  /// Saves the results, once the launch has ended in that way.
  void finish(capture::End ending) noexcept;

 private:
  probes::LaunchCapture capture_;
  std::optional<DeviceMemory> memory_;
};

/// Call it on the way into the driver, once a launch has been written and chosen.
void begin_capture(capture::Start start, const Destination& destination, const Work& work);

/// Call it on the way out of that call.
void finish_capture(const Call& call);

}  // namespace kerntap::cuda
