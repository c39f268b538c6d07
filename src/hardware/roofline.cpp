#include "hardware/roofline.hpp"

#include <algorithm>

#include "hardware/host.hpp"
#include "hardware/nvidia.hpp"

namespace kerntap::tool {
namespace {

using Source = Ceiling::Source;

bool is_double(std::string_view precision) {
  return precision.ends_with("f64");
}

std::optional<Ceiling> device_compute(const read::Device* device, const std::string& precision) {
  if (device == nullptr) {
    return std::nullopt;
  }
  const std::string operand = precision.substr(0, precision.find('*'));
  if (const auto flops = nvidia::peak_tensor_flops(*device, operand)) {
    return Ceiling{*flops, Source::kTensorCores, precision};
  }
  if (const auto flops = nvidia::peak_double_flops(*device); flops && is_double(precision)) {
    return Ceiling{*flops, Source::kDeviceLimits, "f64"};
  }
  const bool is_single = precision.empty() || precision == "f32" || precision == "cf32";
  if (const auto flops = nvidia::peak_single_flops(*device); flops && is_single) {
    return Ceiling{*flops, Source::kDeviceLimits, "f32"};
  }
  return std::nullopt;
}

std::optional<Ceiling> expected_compute(const std::string& precision, const Machine& machine,
                                        double achieved) {
  if (machine.is_this_host) {
    return Ceiling{measure_single_flops_per_second() / (is_double(precision) ? 2 : 1),
                   Source::kHostBenchmark, is_double(precision) ? "f64" : "f32"};
  }
  std::optional<Ceiling> ceiling = device_compute(machine.device, precision);
  // A library may use TF32 for single precision without saying so.
  if (ceiling && precision == "f32" && achieved > ceiling->per_second) {
    return device_compute(machine.device, std::string(nvidia::kTf32Precision)).value_or(*ceiling);
  }
  return ceiling;
}

std::optional<Ceiling> expected_memory(const Machine& machine) {
  if (const auto bytes =
          machine.device != nullptr ? nvidia::peak_bytes(*machine.device) : std::nullopt) {
    return Ceiling{*bytes, Source::kDeviceLimits};
  }
  if (machine.is_this_host) {
    return Ceiling{measure_bytes_per_second(), Source::kHostBenchmark};
  }
  return std::nullopt;
}

/// Chooses a ceiling. What the user gave always holds, and `expect` is then not called. An expected
/// ceiling does not hold for a kernel that exceeds it: its data stays in a cache, or it uses faster
/// units than its types suggest. The best rate in the trace then stands in.
template <typename Expect>
Ceiling ceiling_of(std::optional<double> Peaks::* rate, const Machine& machine, double achieved,
                   Expect expect) {
  if (const std::optional<double> given = machine.given.*rate) {
    return {*given};
  }
  const std::optional<Ceiling> expected = expect();
  if (expected && achieved <= expected->per_second) {
    return *expected;
  }
  return {.per_second = std::max(achieved, (machine.best_in_trace.*rate).value_or(0)),
          .source = Source::kBestInTrace,
          .exceeded_per_second = expected ? expected->per_second : 0};
}

}  // namespace

Roofline Roofline::of(double flops_per_second, double bytes_per_second,
                      const std::string& precision, const Machine& machine) {
  const auto compute = [&] { return expected_compute(precision, machine, flops_per_second); };
  const auto memory = [&] { return expected_memory(machine); };
  return {flops_per_second, bytes_per_second,
          ceiling_of(&Peaks::flops_per_second, machine, flops_per_second, compute),
          ceiling_of(&Peaks::bytes_per_second, machine, bytes_per_second, memory)};
}

}  // namespace kerntap::tool
