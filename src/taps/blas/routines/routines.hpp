// The rows of the tables that list every routine that the tap knows.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "taps/blas/routines/problem.hpp"

namespace kerntap::blas {

enum class Family : uint8_t { kLevel1, kLevel2, kLevel3, kLapack, kCublas, kOpenMp };

/// The operands of a routine whose elements are not those of its precision's letter.
struct Elements {
  const char* types;  ///< As KERNTAP_FACT_TYPES states them.
  double factor_bytes;
  double result_bytes;
  /// The type of alpha and beta if they have 16 bits. Otherwise they are those of the precision.
  const char* short_scalar = nullptr;
};

/// A row of the table: one routine, in all its precisions and interfaces.
struct Routine {
  Family family;
  /// A `?` in it stands for each letter of `precisions`.
  std::string_view name;
  std::string_view precisions;
  /// The names of the Fortran interface's parameters, or of cuBLAS's. Those that signature.cpp
  /// lists are values and the rest are addresses. `-w` is only in the real precisions, `+w` only in
  /// the complex ones, and a suffix gives the form: `:r` a real scalar, `:i` an integer, `:c` a
  /// letter, `:b` a byte, `:s` a short integer and `:p` an address.
  ///
  /// With a parameter `batch`, a call does that many problems. If it also has `groups`, then its
  /// other values, `batch` among them, are arrays with an entry for each group of problems.
  std::string_view parameters;
  /// Null for cuBLAS, whose calls describe themselves; see cublas.hpp.
  void (*describe)(const Arguments& given, Problem& problem) = nullptr;
  const Elements* elements = nullptr;

  [[nodiscard]] bool is_batched() const {
    return name.ends_with("_batch") || name.ends_with("_batch_strided");
  }
};

std::span<const Routine> blas_routines();
std::span<const Routine> lapack_routines();
std::span<const Routine> vendor_routines();
std::span<const Routine> openmp_routines();

}  // namespace kerntap::blas
