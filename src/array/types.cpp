#include "array/types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kerntap/compute/error.hpp"

namespace kerntap {
namespace fusion {
namespace {

bool is_whole(const Number& number) {
  return !is_of(number.type, kInexact);
}

std::string number_text(const Number& number) {
  if (is_whole(number)) {
    return is_negative(number) ? std::to_string(static_cast<int64_t>(number.integer))
                               : std::to_string(number.integer);
  }
  return number.imaginary == 0 ? fmt::format("{}", number.real)
                               : fmt::format("{}{:+}j", number.real, number.imaginary);
}

uint64_t integer_of(const Number& number) {
  if (is_whole(number)) {
    return number.integer;
  }
  return number.real < 0 ? static_cast<uint64_t>(static_cast<int64_t>(number.real))
                         : static_cast<uint64_t>(number.real);
}

template <typename Stored>
Bytes stored(Stored value) {
  Bytes bytes{};
  std::memcpy(bytes.data(), static_cast<const void*>(&value), sizeof value);
  return bytes;
}

}  // namespace

DType checked(DType type) {
  if (static_cast<size_t>(type) >= kTypeRows.size()) [[unlikely]] {
    throw ComputeError(fmt::format("{} is no DType", static_cast<int>(type)));
  }
  return type;
}

DType integer_type(Kind kind, size_t bytes) {
  const DType first = kind == kSigned ? DType::kInt8 : DType::kUInt8;
  return static_cast<DType>(static_cast<int>(first) + std::countr_zero(bytes));
}

bool is_negative(const Number& number) {
  return is_of(number.type, kSigned) ? static_cast<int64_t>(number.integer) < 0 : number.real < 0;
}

double real_of(const Number& number) {
  if (!is_whole(number)) {
    return number.real;
  }
  return is_negative(number) ? static_cast<double>(static_cast<int64_t>(number.integer))
                             : static_cast<double>(number.integer);
}

bool is_in_range(const Number& number, DType type) {
  if (is_of(type, kBoolean | kComplex)) {
    return true;
  }
  if (number.imaginary != 0 || is_of(type, kFloating)) {
    return number.imaginary == 0;
  }
  const bool has_integer = number.real >= -0x1p63 && number.real < 0x1p64;
  if (!has_integer) {
    return false;
  }
  return is_negative(number)
             ? static_cast<int64_t>(integer_of(number)) >= static_cast<int64_t>(lowest_of(type))
             : integer_of(number) <= highest_of(type);
}

Bytes bytes_of(const Number& number, DType type, const char* operation) {
  if (!is_in_range(number, checked(type))) {
    throw ComputeError(fmt::format("{}: {} does not fit {}; convert the array with astype",
                                   operation, number_text(number), name_of(type)));
  }
  const double real = real_of(number);
  switch (type) {
    case DType::kBool:
      return stored(real != 0 || number.imaginary != 0);
    case DType::kFloat16:
      return stored(static_cast<_Float16>(real));
    case DType::kFloat32:
      return stored(static_cast<float>(real));
    case DType::kFloat64:
      return stored(real);
    case DType::kComplex64:
      return stored(std::array{static_cast<float>(real), static_cast<float>(number.imaginary)});
    case DType::kComplex128:
      return stored(std::array{real, number.imaginary});
    default:
      return stored(integer_of(number) & (UINT64_MAX >> (64 - bits_of(type))));
  }
}

}  // namespace fusion

std::string_view name_of(DType type) {
  return fusion::facts_of(fusion::checked(type)).name;
}

size_t size_of(DType type) {
  return fusion::facts_of(fusion::checked(type)).bytes;
}

DType promote(DType left, DType right) {
  using namespace fusion;
  const auto [low, high] = std::minmax({checked(left), checked(right)});
  if (low == DType::kBool || facts_of(low).kind == facts_of(high).kind) {
    return high;
  }
  if (is_of(high, kUnsigned)) {
    return high == DType::kUInt64 ? DType::kFloat64
                                  : std::max(low, integer_type(kSigned, 2 * size_of(high)));
  }
  const DType floating = facts_of(low).floating;
  return is_of(high, kComplex) && floating == DType::kFloat64 ? DType::kComplex128
                                                              : std::max(floating, high);
}

}  // namespace kerntap
