#include "hardware/occupancy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "hardware/nvidia.hpp"

namespace kerntap::tool {
namespace {

// The allocation rules, as NVIDIA's occupancy calculator has them. Doubles hold these counts
// exactly, and do not overflow on those of a damaged trace.
constexpr double kRegisterUnit = 256;
constexpr double kAny = std::numeric_limits<double>::infinity();
/// The sizes in KiB to which shared memory can be set, beside the device's largest.
constexpr std::array<double, 10> kCarveouts = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228};

double round_up(double value, double unit) {
  return std::ceil(value / unit) * unit;
}

class Multiprocessor {
 public:
  explicit Multiprocessor(const Setup& setup)
      : setup_(setup), capability_(nvidia::capability_of(*setup.device)) {}

  [[nodiscard]] double fact(kerntap_fact_key key) const {
    return static_cast<double>(setup_.device_fact(key).value_or(0));
  }

  [[nodiscard]] double max_warps() const {
    return std::floor(fact(KERNTAP_FACT_UNIT_THREADS) / fact(KERNTAP_FACT_WARP_SIZE));
  }

  /// How many blocks each resource allows, in the order of Occupancy::Limit.
  [[nodiscard]] std::array<double, 5> limits(double warps, uint64_t shared_bytes) const {
    return {std::floor(max_warps() / warps), fact(KERNTAP_FACT_UNIT_BLOCKS),
            std::floor(warps_by_registers() / warps), blocks_by_shared_memory(shared_bytes), kAny};
  }

 private:
  /// The register file is split into partitions, and all registers of a warp lie in one of them.
  [[nodiscard]] double warps_by_registers() const {
    const double partitions = capability_ == 60 ? 2 : 4;
    const double of_warp = round_up(
        static_cast<double>(setup_.resources.registers.value_or(0)) * fact(KERNTAP_FACT_WARP_SIZE),
        kRegisterUnit);
    return of_warp > 0
               ? partitions * std::floor(fact(KERNTAP_FACT_UNIT_REGISTERS) / partitions / of_warp)
               : kAny;
  }

  [[nodiscard]] double carveout_for(double bytes) const {
    const double largest = fact(KERNTAP_FACT_UNIT_SHARED_BYTES);
    bytes = std::max(bytes, capability_ == 75 ? 32 * 1024.0 : 0);
    const auto* fitting = std::ranges::lower_bound(kCarveouts, bytes / 1024);
    return capability_ >= 70 && fitting != kCarveouts.end() ? std::min(1024 * *fitting, largest)
                                                            : largest;
  }

  [[nodiscard]] double blocks_by_shared_memory(uint64_t shared_bytes) const {
    const double of_block =
        round_up(static_cast<double>(shared_bytes) + fact(KERNTAP_FACT_RESERVED_SHARED_BYTES),
                 capability_ >= 80 ? 128 : 256);
    const double wanted =
        std::floor(fact(KERNTAP_FACT_UNIT_SHARED_BYTES) *
                   static_cast<double>(setup_.resources.carveout.value_or(100)) / 100);
    return of_block > 0 ? std::floor(carveout_for(std::max(wanted, of_block)) / of_block) : kAny;
  }

  const Setup& setup_;
  uint64_t capability_;
};

}  // namespace

std::string Occupancy::limits_text() const {
  std::string text;
  for (const Limit limit : limits) {
    text.append(text.empty() ? "" : ", ").append(kLimitNames.at(limit));
  }
  std::ranges::replace(text, '_', ' ');
  return text;
}

std::string_view Occupancy::remedy() const {
  constexpr std::array<std::string_view, 5> kRemedies = {
      "Use smaller blocks.", "Use larger blocks.",
      "Use fewer registers, with __launch_bounds__ or -maxrregcount, or smaller blocks.",
      "Use less shared memory, or share it among more threads.",
      "Use fewer named barriers, or larger blocks."};
  return kRemedies.at(limits.back());
}

std::optional<Occupancy> occupancy_of(const Setup& setup) {
  if (!nvidia::is_nvidia(setup.device)) {
    return std::nullopt;
  }
  const Multiprocessor unit(setup);
  const Resources& uses = setup.resources;
  const double threads = setup.geometry.group_threads().value_or(0);
  if (unit.fact(KERNTAP_FACT_WARP_SIZE) == 0 || unit.fact(KERNTAP_FACT_UNITS) == 0 ||
      threads == 0 || !uses.registers || !uses.shared_bytes) {
    return std::nullopt;
  }
  const double warps = std::ceil(threads / unit.fact(KERNTAP_FACT_WARP_SIZE));
  std::array<double, 5> limits = unit.limits(warps, *uses.shared_bytes);
  // If the driver fits fewer blocks of one warp than all else allows, barriers are the reason.
  const double of_one_warp =
      std::ranges::min(unit.limits(1, *uses.shared_bytes - uses.dynamic_shared_bytes.value_or(0)));
  if (uses.warp_blocks && static_cast<double>(*uses.warp_blocks) < of_one_warp) {
    limits[Occupancy::kBarriers] = static_cast<double>(*uses.warp_blocks);
  }
  const double blocks = std::ranges::min(limits);
  if (blocks < 1 || blocks > UINT32_MAX) {
    return std::nullopt;
  }
  Occupancy occupancy{.blocks = static_cast<uint64_t>(blocks),
                      .share = blocks * warps / unit.max_warps(),
                      .wave_blocks = blocks * unit.fact(KERNTAP_FACT_UNITS)};
  occupancy.waves = setup.geometry.groups().value_or(0) / occupancy.wave_blocks;
  for (size_t limit = 0; limit < limits.size(); ++limit) {
    if (limits.at(limit) == blocks) {
      occupancy.limits.push_back(static_cast<Occupancy::Limit>(limit));
    }
  }
  return occupancy;
}

}  // namespace kerntap::tool
