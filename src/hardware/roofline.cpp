#include "hardware/roofline.hpp"

#include <algorithm>

#include "hardware/host.hpp"
#include "hardware/tensor_cores.hpp"

namespace kerntap::tool {
namespace {

using Source = Ceiling::Source;

bool is_double(std::string_view precision) {
  return precision.ends_with("f64");
}

bool is_single(std::string_view precision) {
  return precision.empty() || precision == "f32" || precision == "cf32";
}

std::optional<Ceiling> device_compute(const Setup& setup, const std::string& precision) {
  const double cycles =
      1e3 * setup.device_number(KERNTAP_FACT_CLOCK_KHZ) * setup.device_number(KERNTAP_FACT_UNITS);
  if (cycles == 0) {
    return std::nullopt;
  }
  const std::string& name = setup.device->name;
  if (const double flops = tensor_flops_per_cycle(name, precision.substr(0, precision.find('*')));
      flops > 0) {
    return Ceiling{flops * cycles, Source::kTensorCores, precision};
  }
  const double capability = setup.capability();
  const double single =
      2 * cycles * (capability == 60 || (capability >= 70 && capability <= 80) ? 64 : 128);
  if (const double slowdown = setup.device_number(KERNTAP_FACT_DOUBLE_SLOWDOWN);
      is_double(precision) && slowdown > 0 && !has_limited_doubles(name)) {
    return Ceiling{single / slowdown, Source::kDeviceLimits, "f64"};
  }
  return is_single(precision) ? std::optional(Ceiling{single, Source::kDeviceLimits, "f32"})
                              : std::nullopt;
}

std::optional<Ceiling> expected_compute(const Setup& setup, const std::string& precision,
                                        const Machine& machine, double achieved) {
  if (setup.is_on_host() && machine.is_this_host) {
    return Ceiling{measure_single_flops_per_second() / (is_double(precision) ? 2 : 1),
                   Source::kHostBenchmark, is_double(precision) ? "f64" : "f32"};
  }
  std::optional<Ceiling> ceiling = device_compute(setup, precision);
  // A library may use TF32 for single precision without saying so.
  if (ceiling && precision == "f32" && achieved > ceiling->per_second) {
    return device_compute(setup, std::string(kTf32Precision)).value_or(*ceiling);
  }
  return ceiling;
}

std::optional<Ceiling> expected_memory(const Setup& setup, const Machine& machine) {
  // The bus moves data on both edges of its clock.
  if (const double bits = 2e3 * setup.device_number(KERNTAP_FACT_MEMORY_CLOCK_KHZ) *
                          setup.device_number(KERNTAP_FACT_MEMORY_BUS_BITS);
      bits > 0) {
    return Ceiling{bits / 8, Source::kDeviceLimits};
  }
  if (setup.is_on_host() && machine.is_this_host) {
    return Ceiling{measure_bytes_per_second(), Source::kHostBenchmark};
  }
  return std::nullopt;
}

/// A ceiling that the kernel exceeds does not hold for it: its data stays in a cache, or it uses
/// faster units than its types suggest. The best rate in the trace then stands in.
Ceiling unless_exceeded(const std::optional<Ceiling>& expected, double achieved,
                        std::optional<double> best_in_trace) {
  if (expected && achieved <= expected->per_second) {
    return *expected;
  }
  return {.per_second = std::max(achieved, best_in_trace.value_or(0)),
          .source = Source::kBestInTrace,
          .exceeded_per_second = expected ? expected->per_second : 0};
}

Ceiling compute_ceiling(const Setup& setup, const std::string& precision, const Machine& machine,
                        double achieved) {
  if (machine.given.flops_per_second) {
    return {*machine.given.flops_per_second};
  }
  return unless_exceeded(expected_compute(setup, precision, machine, achieved), achieved,
                         machine.best_in_trace.flops_per_second);
}

Ceiling memory_ceiling(const Setup& setup, const Machine& machine, double achieved) {
  if (machine.given.bytes_per_second) {
    return {*machine.given.bytes_per_second};
  }
  return unless_exceeded(expected_memory(setup, machine), achieved,
                         machine.best_in_trace.bytes_per_second);
}

}  // namespace

Roofline Roofline::of(double flops_per_second, double bytes_per_second, const Setup& setup,
                      const std::string& precision, const Machine& machine) {
  return {.flops_per_second = flops_per_second,
          .bytes_per_second = bytes_per_second,
          .compute = compute_ceiling(setup, precision, machine, flops_per_second),
          .memory = memory_ceiling(setup, machine, bytes_per_second)};
}

}  // namespace kerntap::tool
