// The types of an array's elements, and numbers of any of them.
#pragma once

#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace kerntap {

enum class DType : std::uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128
};

/// NumPy's: `float32`.
std::string_view name_of(DType type);
std::size_t size_of(DType type);

/// The type that NumPy gives to the sum of two arrays.
DType promote(DType left, DType right);

#ifdef __FLT16_MANT_DIG__
template <typename T>
concept HalfElement = std::is_same_v<T, _Float16>;
#else
template <typename T>
concept HalfElement = false;
#endif

template <typename T>
concept ComplexElement =
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// A C++ type that an array can hold.
template <typename T>
concept Element =
    (std::is_arithmetic_v<T> && sizeof(T) <= 8) || HalfElement<T> || ComplexElement<T>;

template <Element T>
constexpr DType dtype_of() {
  const auto sized = [](DType first, std::size_t first_bytes) {
    return static_cast<DType>(static_cast<int>(first) + std::countr_zero(sizeof(T) / first_bytes));
  };
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_integral_v<T>) {
    return sized(std::is_signed_v<T> ? DType::kInt8 : DType::kUInt8, 1);
  } else {
    return ComplexElement<T> ? sized(DType::kComplex64, 8) : sized(DType::kFloat16, 2);
  }
}

/// A number of any of those types, held exactly.
struct Number {
  Number() = default;

  template <Element T>
  // NOLINTNEXTLINE(google-explicit-constructor): it is written as a plain number.
  Number(T value) : type(dtype_of<T>()) {
    if constexpr (std::is_integral_v<T>) {
      integer = static_cast<std::uint64_t>(+value);
    } else if constexpr (ComplexElement<T>) {
      real = value.real();
      imaginary = value.imag();
    } else {
      real = static_cast<double>(value);
    }
  }

  DType type = DType::kBool;
  std::uint64_t integer = 0;  ///< In two's complement.
  double real = 0;
  double imaginary = 0;
};

}  // namespace kerntap
#pragma GCC visibility pop
