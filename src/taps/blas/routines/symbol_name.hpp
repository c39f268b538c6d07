// Recognizes a routine, with its precision and interface, by the name that a library exports it
// under.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "taps/blas/routines/routines.hpp"

namespace kerntap::blas {

enum class Interface : uint8_t { kFortran, kCblas, kCublas, kOpenMp };

/// What an exported function's name says it is.
struct Variant {
  const Routine* routine = nullptr;
  char precision = 0;
  Interface interface{};
  bool wide = false;  ///< Whether its integers are known to have 64 bits.

  bool operator==(const Variant&) const = default;

  [[nodiscard]] bool is_complex() const {
    return precision == 'c' || precision == 'z' || precision == 'C' || precision == 'Z';
  }
  [[nodiscard]] bool is_single() const { return precision == 's' || precision == 'c'; }

  /// Without what the interface and the library add to it: `dgemm`, `cublasDgemm`.
  [[nodiscard]] std::string plain_name() const;
};

/// Knows `dgemm_`, `cblas_dgemm` and `cublasDgemm_v2`, also behind `scipy_` and before the suffixes
/// that 64-bit interfaces have, and the functions that begin an OpenMP region.
std::optional<Variant> recognize(std::string_view symbol);

/// Knows `dgemm` and `DGEMM`, which may just as well be something else.
std::optional<Variant> recognize_undecorated(std::string_view symbol);

/// Whether a library's name says that all its integers have 64 bits. Where nothing does, the tap
/// reads their low halves, which is right for sizes below 2^31.
bool has_wide_integers(std::string_view file_name);

}  // namespace kerntap::blas
