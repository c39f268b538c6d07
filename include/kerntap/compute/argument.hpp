// How a launch's arguments cross into the library. Only LocalBytes is for users.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "kerntap/compute/buffer.hpp"
#include "kerntap/compute/extent.hpp"

#pragma GCC visibility push(default)
namespace kerntap {

/// The argument for an OpenCL parameter in local memory. It needs at least one byte.
struct LocalBytes {
  Size bytes;
};

namespace compute {

enum class Scalar : std::uint8_t {
  kOther,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat,
  kDouble,
  kBool
};

template <typename T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return Scalar::kBool;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? Scalar::kFloat : Scalar::kDouble;
  } else if constexpr (std::is_integral_v<T>) {
    const Scalar first = std::is_signed_v<T> ? Scalar::kInt8 : Scalar::kUInt8;
    return sizeof(T) > 8
               ? Scalar::kOther
               : static_cast<Scalar>(static_cast<int>(first) + std::countr_zero(sizeof(T)));
  } else {
    return Scalar::kOther;
  }
}

struct Parameter {
  enum class Kind : std::uint8_t { kUnknown, kValue, kPointer, kSpan, kLocal };
  Kind kind = Kind::kUnknown;
  Scalar scalar = Scalar::kOther;  ///< For a pointer or span, its elements'.
  std::size_t bytes = 0;           ///< 0 if it is not known.
  std::string declaration{};       // NOLINT(readability-redundant-member-init)
};

struct Argument {
  enum class Kind : std::uint8_t { kValue, kPointer, kBuffer, kLocal };
  Kind kind;
  Scalar scalar;
  const void* data;   ///< The value, pointer or handle.
  std::size_t bytes;  ///< Of that, or of local memory.
  BufferState* buffer = nullptr;
  std::size_t buffer_bytes = 0;
  std::uint64_t buffer_number = 0;
};

template <typename T>
Argument argument_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                "an argument is a Buffer, or a value that can be copied as bytes");
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return {Argument::Kind::kPointer, scalar_of<std::remove_cv_t<std::remove_pointer_t<T>>>(),
            std::is_pointer_v<T> ? static_cast<const void*>(&value) : nullptr, sizeof(void*)};
  } else {
    return {Argument::Kind::kValue, scalar_of<T>(), &value, sizeof(T)};
  }
}

template <typename T>
Argument argument_of(const Buffer<T>& buffer) {
  return {Argument::Kind::kBuffer, scalar_of<T>(), nullptr, sizeof(void*), buffer.state().get()};
}

inline Argument argument_of(const LocalBytes& local) {
  return {Argument::Kind::kLocal, Scalar::kOther, nullptr, local.bytes.value};
}

}  // namespace compute

}  // namespace kerntap
#pragma GCC visibility pop
