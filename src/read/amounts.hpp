// The sizes, flops and bytes that marks state, and which of them count towards a total.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

#include "format/records.hpp"

namespace kerntap::read {

/// The sizes, flops and bytes that a mark states.
class Amounts {
 public:
  Amounts() = default;
  explicit Amounts(const format::Amounts& stored) : stored_(stored) {}

  [[nodiscard]] std::optional<uint64_t> m() const { return get(Stored::kM, stored_.m); }
  [[nodiscard]] std::optional<uint64_t> n() const { return get(Stored::kN, stored_.n); }
  [[nodiscard]] std::optional<uint64_t> k() const { return get(Stored::kK, stored_.k); }
  [[nodiscard]] std::optional<uint64_t> bytes() const { return get(Stored::kBytes, stored_.bytes); }

  [[nodiscard]] std::optional<double> flops() const {
    if (!stored_.has(Stored::kFlops)) {
      return std::nullopt;
    }
    const double flops = stored_.has(Stored::kFlopsAreBits) ? std::bit_cast<double>(stored_.flops)
                                                            : static_cast<double>(stored_.flops);
    return flops >= 0 && std::isfinite(flops) ? std::optional(flops) : std::nullopt;
  }

  [[nodiscard]] bool empty() const { return !stored_.has(Stored::kAll); }
  [[nodiscard]] bool has_sizes() const { return stored_.has(Stored::kM | Stored::kN | Stored::kK); }

  void restate(const format::Amounts& late) { stored_.restate(late); }

  /// Keeps only the sizes, for work that was not done.
  void drop_costs() { stored_.flags &= ~(Stored::kFlops | Stored::kBytes); }

 private:
  using Stored = format::Amounts;

  [[nodiscard]] std::optional<uint64_t> get(uint64_t flag, uint64_t value) const {
    return stored_.has(flag) ? std::optional(value) : std::nullopt;
  }

  Stored stored_;
};

/// What a mark states, and which of it counts. Where marks nest, the outermost one that states
/// flops owns them, and likewise bytes.
struct OwnedAmounts {
  Amounts stated;
  bool owns_flops = false;
  bool owns_bytes = false;

  [[nodiscard]] std::optional<double> flops() const {
    return owns_flops ? stated.flops() : std::nullopt;
  }
  [[nodiscard]] std::optional<uint64_t> bytes() const {
    return owns_bytes ? stated.bytes() : std::nullopt;
  }
};

}  // namespace kerntap::read
