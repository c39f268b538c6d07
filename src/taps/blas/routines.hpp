#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "taps/blas/problem.hpp"

namespace kerntap::blas {

enum class Family : uint8_t { kLevel1, kLevel2, kLevel3, kLapack, kCublas };

/// A row of the table: one routine, in all its precisions and interfaces.
struct Routine {
  Family family;
  /// A `?` in it stands for each letter of `precisions`.
  std::string_view name;
  std::string_view precisions;
  /// The names of the Fortran interface's parameters, or of cuBLAS's. Those that signature.cpp
  /// lists are values and the rest are addresses. `-w` is only in the real precisions, `+w` only in
  /// the complex ones, and a suffix gives the form: `:r` a real scalar, `:i` an integer, `:c` a
  /// letter and `:p` an address.
  std::string_view parameters;
  /// Null for cuBLAS, whose calls describe themselves; see cublas.hpp.
  void (*describe)(const Arguments& given, Problem& problem) = nullptr;
};

std::span<const Routine> blas_routines();
std::span<const Routine> lapack_routines();

}  // namespace kerntap::blas
