// The roofline model: a kernel is limited either by its device's arithmetic or by its memory,
// depending on how many flops it does for each byte. This finds both ceilings and their sources.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "read/catalog.hpp"

namespace kerntap::tool {

/// The highest rates of a device, as far as they are known.
struct Peaks {
  std::optional<double> flops_per_second;
  std::optional<double> bytes_per_second;
};

struct Ceiling {
  enum class Source : uint8_t { kGiven, kDeviceLimits, kTensorCores, kHostBenchmark, kBestInTrace };
  static constexpr std::array<std::string_view, 5> kSourceNames = {
      "given", "device_limits", "tensor_cores", "host_benchmark", "best_in_trace"};

  double per_second = 0;
  Source source = Source::kGiven;
  std::string precision;  ///< The precision that it holds for. Empty if it holds for any.
  /// The rate that the hardware was expected to allow, if the kernel ran faster. Otherwise 0.
  double exceeded_per_second = 0;
};

/// What is known of the machine that a kernel ran on.
struct Machine {
  const read::Device* device = nullptr;
  bool is_this_host = false;  ///< Whether it is the CPU on which kerntap is now running.
  Peaks given;                ///< What the user stated.
  Peaks best_in_trace;        ///< The highest rates of any launch on the same device.
};

struct Roofline {
  double flops_per_second = 0;
  double bytes_per_second = 0;
  Ceiling compute;
  Ceiling memory;

  /// The bytes must be above zero. It may run a short benchmark, if the kernel ran on this host.
  static Roofline of(double flops_per_second, double bytes_per_second, const std::string& precision,
                     const Machine& machine);

  [[nodiscard]] double intensity() const { return flops_per_second / bytes_per_second; }
  /// The intensity at which the ceilings meet.
  [[nodiscard]] double ridge() const { return compute.per_second / memory.per_second; }
  [[nodiscard]] bool is_memory_bound() const { return intensity() <= ridge(); }
  /// The share that the kernel reaches of the ceiling that limits it.
  [[nodiscard]] double share() const {
    return is_memory_bound() ? bytes_per_second / memory.per_second
                             : flops_per_second / compute.per_second;
  }
};

}  // namespace kerntap::tool
