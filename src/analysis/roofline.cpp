#include "analysis/roofline.hpp"

#include <algorithm>
#include <array>

#include "analysis/host.hpp"

namespace kerntap::analysis {
namespace {

using Source = Ceiling::Source;

/// A multiprocessor's dense flops in one cycle, by the operands' type; 0 where it has no such unit.
struct TensorCores {
  double capability;
  double f64;
  double half;
  double byte;
};

/// Other generations' rates differ from one product to the next.
constexpr auto kTensorCores = std::to_array<TensorCores>(
    {{70, 0, 1024, 0}, {80, 128, 2048, 4096}, {90, 256, 4096, 8192}, {100, 0, 8192, 16384}});

bool is_double(std::string_view precision) {
  return precision.ends_with("f64");
}

bool is_single(std::string_view precision) {
  return precision.empty() || precision == "f32" || precision == "cf32";
}

double tensor_flops(double capability, std::string_view precision) {
  const auto* cores = std::ranges::find(kTensorCores, capability, &TensorCores::capability);
  const std::string_view operand = precision.substr(0, precision.find('*'));
  if (cores == kTensorCores.end()) {
    return 0;
  }
  if (operand == "f16" || operand == "bf16") {
    return cores->half;
  }
  if (operand == "e4m3" || operand == "e5m2" || operand == "i8") {
    return cores->byte;
  }
  return is_double(operand) ? cores->f64 : 0;
}

std::optional<Ceiling> device_compute(const Setup& setup, const std::string& precision) {
  const double capability = setup.capability();
  const double cycles =
      1e3 * setup.device_number(KERNTAP_FACT_CLOCK_KHZ) * setup.device_number(KERNTAP_FACT_UNITS);
  if (cycles == 0) {
    return std::nullopt;
  }
  if (const double flops = tensor_flops(capability, precision); flops > 0) {
    return Ceiling{flops * cycles, Source::kTensorCores, precision};
  }
  const double single =
      2 * cycles * (capability == 60 || (capability >= 70 && capability <= 80) ? 64 : 128);
  if (const double slowdown = setup.device_number(KERNTAP_FACT_DOUBLE_SLOWDOWN);
      is_double(precision) && slowdown > 0) {
    return Ceiling{single / slowdown, Source::kDeviceLimits, "f64"};
  }
  return is_single(precision) ? std::optional(Ceiling{single, Source::kDeviceLimits, "f32"})
                              : std::nullopt;
}

Ceiling compute_ceiling(const Setup& setup, const std::string& precision, const Machine& machine,
                        double own) {
  if (machine.given.flops_per_second) {
    return {*machine.given.flops_per_second};
  }
  if (auto ceiling = device_compute(setup, precision)) {
    return std::move(*ceiling);
  }
  if (setup.is_on_host() && machine.is_this_host) {
    return {measure_single_flops_per_second() / (is_double(precision) ? 2 : 1),
            Source::kHostBenchmark, is_double(precision) ? "f64" : "f32"};
  }
  return {std::max(own, machine.best_in_trace.flops_per_second.value_or(0)), Source::kBestInTrace};
}

Ceiling memory_ceiling(const Setup& setup, const Machine& machine, double own) {
  if (machine.given.bytes_per_second) {
    return {*machine.given.bytes_per_second};
  }
  // The bus moves data on both edges of its clock.
  if (const double bits = 2e3 * setup.device_number(KERNTAP_FACT_MEMORY_CLOCK_KHZ) *
                          setup.device_number(KERNTAP_FACT_MEMORY_BUS_BITS);
      bits > 0) {
    return {bits / 8, Source::kDeviceLimits};
  }
  if (setup.is_on_host() && machine.is_this_host) {
    return {measure_bytes_per_second(), Source::kHostBenchmark};
  }
  return {std::max(own, machine.best_in_trace.bytes_per_second.value_or(0)), Source::kBestInTrace};
}

}  // namespace

Roofline Roofline::of(double flops_per_second, double bytes_per_second, const Setup& setup,
                      const std::string& precision, const Machine& machine) {
  return {.flops_per_second = flops_per_second,
          .bytes_per_second = bytes_per_second,
          .compute = compute_ceiling(setup, precision, machine, flops_per_second),
          .memory = memory_ceiling(setup, machine, bytes_per_second)};
}

}  // namespace kerntap::analysis
