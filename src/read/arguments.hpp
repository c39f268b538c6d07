// Decodes a launch's arguments into values, by the types of its kernel's parameters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kerntap/dump/wire.h"
#include "read/launch.hpp"

namespace kerntap::read {

using Number = std::variant<bool, int64_t, uint64_t, double>;

struct Address {
  uint64_t value;
};
/// The bytes of a value whose type is unknown, or is no number.
struct RawBytes {
  std::string_view bytes;
};
/// One of BLAS's options, such as the N for no transpose.
struct Letter {
  std::string_view text;
};
/// OpenCL local memory, which has only a size.
struct LocalMemory {};

/// The first alternative is for an argument that was never set, or was too large to record. A list
/// of numbers is a vector type, such as `float4`.
using Value = std::variant<std::monostate, Number, std::vector<Number>, Address, RawBytes, Letter,
                           LocalMemory>;

/// The layout of one of Numba's arrays, whose value is the address of its data.
struct ArrayLayout {
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  ///< In bytes.
};

struct Argument {
  std::string_view name;  ///< Empty where unknown, as is the type.
  std::string_view type;
  uint64_t size;
  bool truncated;
  Value value;
  const Pointee* pointee = nullptr;
  std::optional<ArrayLayout> array;
};

/// Reads `bytes` as the type of that name in C++, OpenCL C, Triton or Numba, if they are of its
/// size.
Value decode_value(std::string_view type, std::string_view bytes);

/// The type of the numbers that a pointer of that type points to. A vector counts as its lanes.
std::optional<kerntap_type> pointed_type(std::string_view type);

/// A launch's arguments, or nothing if they could not be recorded. They point into the launch.
/// The many parameters that pass one of Numba's arrays make one argument.
std::optional<std::vector<Argument>> arguments_of(const Launch& launch);

}  // namespace kerntap::read
