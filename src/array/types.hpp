// Facts about the element types, and numbers as a device stores them.
#pragma once

#include <array>
#include <cstdint>

#include "kerntap/array/dtype.hpp"

namespace kerntap::fusion {

/// Bits, so that a set of them says what an operation takes.
enum Kind : uint8_t { kBoolean = 1, kSigned = 2, kUnsigned = 4, kFloating = 8, kComplex = 16 };
inline constexpr unsigned kIntegral = kSigned | kUnsigned;
inline constexpr unsigned kInexact = kFloating | kComplex;
inline constexpr unsigned kReal = kBoolean | kIntegral | kFloating;
inline constexpr unsigned kAnyKind = kReal | kComplex;

struct TypeRow {
  const char* name;
  Kind kind;
  uint8_t bytes;
  DType part;      ///< What it is stored as: one of these, or two for a complex number.
  DType floating;  ///< The smallest inexact type that holds it.
};

/// In the order of DType.
inline constexpr auto kTypeRows = [] {
  using enum DType;
  return std::to_array<TypeRow>({
      {"bool", kBoolean, 1, kUInt8, kFloat16},
      {"int8", kSigned, 1, kInt8, kFloat16},
      {"int16", kSigned, 2, kInt16, kFloat32},
      {"int32", kSigned, 4, kInt32, kFloat64},
      {"int64", kSigned, 8, kInt64, kFloat64},
      {"uint8", kUnsigned, 1, kUInt8, kFloat16},
      {"uint16", kUnsigned, 2, kUInt16, kFloat32},
      {"uint32", kUnsigned, 4, kUInt32, kFloat64},
      {"uint64", kUnsigned, 8, kUInt64, kFloat64},
      {"float16", kFloating, 2, kUInt16, kFloat16},
      {"float32", kFloating, 4, kFloat32, kFloat32},
      {"float64", kFloating, 8, kFloat64, kFloat64},
      {"complex64", kComplex, 8, kFloat32, kComplex64},
      {"complex128", kComplex, 16, kFloat64, kComplex128},
  });
}();

constexpr const TypeRow& facts_of(DType type) {
  return kTypeRows[static_cast<size_t>(type)];
}

constexpr bool is_of(DType type, unsigned kinds) {
  return (facts_of(type).kind & kinds) != 0;
}

constexpr unsigned parts_of(DType type) {
  return is_of(type, kComplex) ? 2 : 1;
}

constexpr unsigned bits_of(DType type) {
  return 8U * facts_of(type).bytes;
}

/// Throws if a cast has produced a value that is not a DType.
DType checked(DType type);

/// The integer type of that many bytes.
DType integer_type(Kind kind, size_t bytes);

/// The bits of an integer type's highest and lowest values.
constexpr uint64_t highest_of(DType type) {
  return type == DType::kBool ? 1
                              : UINT64_MAX >> (64 - bits_of(type) + (is_of(type, kSigned) ? 1 : 0));
}
constexpr uint64_t lowest_of(DType type) {
  return is_of(type, kSigned) ? ~highest_of(type) : 0;
}

/// An element's bytes, and then zeros.
using Bytes = std::array<uint64_t, 2>;

bool is_negative(const Number& number);
double real_of(const Number& number);

/// Whether `type` can hold the number, after rounding if need be.
bool is_in_range(const Number& number, DType type);

/// Throws, in the name of `operation`, unless it is in range.
Bytes bytes_of(const Number& number, DType type, const char* operation);

}  // namespace kerntap::fusion
