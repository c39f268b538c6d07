// Straight-line code on real numbers, which every back end can print. The meaning of NumPy's
// operations is settled before this stage, once for all back ends.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "array/types.hpp"

namespace kerntap::fusion {

struct Instruction {
  /// Integers wrap. No divisor is 0 or -1, no shift is too long, and no conversion out of range.
  enum class Op : uint8_t {
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kAnd,
    kOr,
    kXor,
    kShiftLeft,
    kShiftRight,
    kLess,
    kLessEqual,
    kEqual,
    kNotEqual,
    // The operations above are infix operators.
    kNegate,
    kSelect,
    kConvert,
    kBitCast,   ///< Between uint32 and float32.
    kFromHalf,  ///< From a half's bits in a uint16 to float32.
    kToHalf,
    kCall,  ///< A function of <math.h>, or kIntegerPower.
    kConstant,
    kInput,
    kScalar
  };

  Op op;
  DType type;  ///< Neither half nor complex.
  uint8_t arity = 0;
  uint8_t part = 0;  ///< 1 for the imaginary part of an input or scalar.
  std::array<uint32_t, 3> operands{};
  uint64_t bits = 0;  ///< The bits of a constant, or the number of an input or scalar.
  const char* function = nullptr;
};

/// It takes two uint64, and wraps.
inline constexpr const char* kIntegerPower = "integer_power";

/// A function with no side effects. Its parameters and results are as they are stored.
struct Code {
  std::vector<DType> inputs;
  std::vector<DType> scalars;
  std::vector<Instruction> instructions;
  bool uses_fma = false;  ///< Whether a back end may fuse a multiplication and an addition.

  struct Result {
    DType type;
    std::array<uint32_t, 2> parts;
  };
  std::vector<Result> results;
};

/// An instruction's result. Operators on it add to its code.
struct Value {
  Code* code = nullptr;
  uint32_t number = 0;

  [[nodiscard]] DType type() const { return code->instructions[number].type; }
  [[nodiscard]] bool is(unsigned kinds) const { return is_of(type(), kinds); }

  /// These make constants of the value's type.
  [[nodiscard]] Value like(double value) const;
  [[nodiscard]] Value with_bits(uint64_t bits) const;

  [[nodiscard]] Value as(DType other, Instruction::Op how = Instruction::Op::kConvert) const;
};

Value emit(Code& code, const Instruction& instruction);

/// A value, or a constant that takes the type of the other side.
struct Side {
  // NOLINTBEGIN(google-explicit-constructor)
  Side(Value given) : value(given) {}
  Side(double given) : constant(given), is_constant(true) {}
  // NOLINTEND(google-explicit-constructor)

  Value value;
  double constant = 0;
  bool is_constant = false;
};

Value combine(Instruction::Op op, Side left, Side right);
Value select(Value condition, Side if_true, Side if_false);
Value call(const char* function, Value argument);
Value call(const char* function, Side first, Side second);
Value operator-(Value value);

#define KERNTAP_INFIX(symbol, op)                       \
  inline Value operator symbol(Side left, Side right) { \
    return combine(Instruction::Op::op, left, right);   \
  }
KERNTAP_INFIX(+, kAdd)
KERNTAP_INFIX(-, kSubtract)
KERNTAP_INFIX(*, kMultiply)
KERNTAP_INFIX(/, kDivide)
KERNTAP_INFIX(&, kAnd)
KERNTAP_INFIX(|, kOr)
KERNTAP_INFIX(^, kXor)
KERNTAP_INFIX(<<, kShiftLeft)
KERNTAP_INFIX(>>, kShiftRight)
KERNTAP_INFIX(<, kLess)
KERNTAP_INFIX(<=, kLessEqual)
KERNTAP_INFIX(==, kEqual)
KERNTAP_INFIX(!=, kNotEqual)
#undef KERNTAP_INFIX

inline Value operator>(Side left, Side right) {
  return right < left;
}
inline Value operator>=(Side left, Side right) {
  return right <= left;
}
inline Value operator~(Value value) {
  return value ^ value.with_bits(UINT64_MAX);
}

/// An element while it is worked on. A half is a float32 here.
struct Term {
  Term() = default;
  Term(Value real, Value imaginary = {})  // NOLINT(google-explicit-constructor)
      : re(real), im(imaginary) {}

  [[nodiscard]] bool is_complex() const { return im.code != nullptr; }

  Value re;
  Value im;
};

struct Terms : std::array<Term, 3> {};

}  // namespace kerntap::fusion
