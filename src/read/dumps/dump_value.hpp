// The numbers in a dump, in any of the types that kernels can dump.
#pragma once

#include <complex>
#include <cstdint>
#include <string_view>

#include "format/dumps.hpp"

namespace kerntap::read {

/// One value of a dump, with all its bits.
struct DumpValue {
  kerntap_type type = KERNTAP_TYPE_BOOL;
  __uint128_t bits = 0;

  /// The value at `index` in `bytes`, which hold values of `type`.
  static DumpValue at(kerntap_type type, std::string_view bytes, size_t index);

  [[nodiscard]] bool is_integer() const { return KERNTAP_TYPE_IS_INTEGER(type); }
  [[nodiscard]] bool is_complex() const { return KERNTAP_TYPE_IS_COMPLEX(type); }

  // Only for an integer.
  [[nodiscard]] bool is_negative() const;
  [[nodiscard]] __uint128_t magnitude() const;

  /// The real or imaginary part of a complex value.
  [[nodiscard]] DumpValue part(unsigned which) const;

  /// It is exact, except for an integer of more than 64 bits.
  [[nodiscard]] std::complex<long double> number() const;

  /// A complex value is NaN if either part is, and finite if both are.
  [[nodiscard]] bool is_nan() const;
  [[nodiscard]] bool is_finite() const;
};

}  // namespace kerntap::read
