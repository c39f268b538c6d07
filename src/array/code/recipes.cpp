#include "array/code/recipes.hpp"

#include <cmath>

#include "array/code/complex_math.hpp"

namespace kerntap::fusion::recipe {
namespace {

struct Division {
  Value quotient;
  Value remainder;
};

/// Divides towards zero. Dividing by 0 gives zeros and dividing by -1 wraps, where the processor
/// would trap.
Division truncated(Value a, Value b) {
  const Value by_zero = b == 0;
  const Value negates = b.is(kSigned) ? b == -1 : by_zero;
  const Value divisor = select(by_zero | negates, 1, b);
  const Value quotient = a / divisor;
  return {select(by_zero, 0, select(negates, -a, quotient)), a - (quotient * divisor)};
}

Value signs_differ(Value remainder, Value b) {
  return (remainder != 0) & ((remainder < 0) ^ (b < 0));
}

/// Divides towards minus infinity, as Python does.
Division floored(Value a, Value b) {
  if (!a.is(kFloating)) {
    const Division plain = truncated(a, b);
    if (a.is(kUnsigned)) {
      return plain;
    }
    const Value is_past = signs_differ(plain.remainder, b);
    return {plain.quotient - is_past.as(a.type()), plain.remainder + select(is_past, b, 0)};
  }
  const Value rest = call("fmod", a, b);
  const Value is_past = signs_differ(rest, b);
  const Value ratio = a / b;
  const Value nearly = ((a - rest) / b) - is_past.as(a.type());
  const Value below = call("floor", nearly);
  const Value whole = select(nearly - below > 0.5, below + 1, below);
  return {select(b == 0, ratio, select(nearly == 0, call("copysign", 0, ratio), whole)),
          select(rest == 0, call("copysign", 0, b), select(is_past, rest + b, rest))};
}

Value is_nan(Value value) {
  return ~(value == value);  // NOLINT(misc-redundant-expression)
}

/// Complex numbers go by their real parts first.
Value in_order(Instruction::Op op, Term a, Term b) {
  if (a.is_complex()) {
    return ((a.re < b.re) & ~is_nan(a.im) & ~is_nan(b.im)) |
           ((a.re == b.re) & combine(op, a.im, b.im));
  }
  const DType type = a.re.is(kBoolean) ? DType::kUInt8 : a.re.type();
  return combine(op, a.re.as(type), b.re.as(type));
}

/// The first operand if `is_first` or it is NaN, and else the second.
Term choose(Value is_first, const Terms& x) {
  return where({{x[0].re.is(kFloating) ? is_first | isnan(x).re : is_first, x[0], x[1]}});
}

/// Whether a count is neither negative nor past the type's bits.
Value may_shift(Value count) {
  return count.as(integer_type(kUnsigned, size_of(count.type()))) < bits_of(count.type());
}

}  // namespace

Term add(const Terms& x) {
  if (x[0].is_complex()) {
    return {x[0].re + x[1].re, x[0].im + x[1].im};
  }
  return x[0].re.is(kBoolean) ? x[0].re | x[1].re : x[0].re + x[1].re;
}

Term subtract(const Terms& x) {
  return {x[0].re - x[1].re, x[0].is_complex() ? x[0].im - x[1].im : Value()};
}

Term multiply(const Terms& x) {
  if (x[0].is_complex()) {
    return complex::multiply(x[0], x[1]);
  }
  return x[0].re.is(kBoolean) ? x[0].re & x[1].re : x[0].re * x[1].re;
}

Term divide(const Terms& x) {
  return x[0].is_complex() ? complex::divide(x[0], x[1]) : x[0].re / x[1].re;
}

Term floor_divide(const Terms& x) {
  return floored(x[0].re, x[1].re).quotient;
}

Term remainder(const Terms& x) {
  return floored(x[0].re, x[1].re).remainder;
}

Term fmod(const Terms& x) {
  return x[0].re.is(kFloating) ? call("fmod", x[0].re, x[1].re)
                               : truncated(x[0].re, x[1].re).remainder;
}

Term pow(const Terms& x) {
  const Value base = x[0].re;
  const Value exponent = x[1].re;
  if (base.is(kFloating)) {
    return x[0].is_complex() ? complex::pow(x[0], x[1]) : call("pow", base, exponent);
  }
  const Value power =
      call(kIntegerPower, base.as(DType::kUInt64), exponent.as(DType::kUInt64)).as(base.type());
  return base.is(kSigned) ? select((exponent < 0) & (base != 1) & (base != -1), 0, power) : power;
}

Term minimum(const Terms& x) {
  return choose(less_equal(x).re, x);
}

Term maximum(const Terms& x) {
  return choose(less_equal({{x[1], x[0]}}).re, x);
}

Term equal(const Terms& x) {
  if (x[0].is_complex()) {
    return (x[0].re == x[1].re) & (x[0].im == x[1].im);
  }
  return x[0].re == x[1].re;
}

Term less(const Terms& x) {
  return in_order(Instruction::Op::kLess, x[0], x[1]);
}

Term less_equal(const Terms& x) {
  return in_order(Instruction::Op::kLessEqual, x[0], x[1]);
}

Term left_shift(const Terms& x) {
  const Value count = x[1].re & (bits_of(x[1].re.type()) - 1);
  return select(may_shift(x[1].re), x[0].re << count, 0);
}

Term right_shift(const Terms& x) {
  const Value may = may_shift(x[1].re);
  const Value shifted = x[0].re >> select(may, x[1].re, bits_of(x[1].re.type()) - 1);
  return shifted.is(kSigned) ? shifted : select(may, shifted, 0);
}

Term negative(const Terms& x) {
  return {-x[0].re, x[0].is_complex() ? -x[0].im : Value()};
}

Term abs(const Terms& x) {
  const Value value = x[0].re;
  if (value.is(kFloating)) {
    return x[0].is_complex() ? complex::abs(x[0]) : call("fabs", value);
  }
  return value.is(kSigned) ? select(value < 0, -value, value) : value;
}

Term sign(const Terms& x) {
  const Value value = x[0].re;
  if (x[0].is_complex()) {
    return complex::sign(x[0]);
  }
  return select(value > 0, 1, select(value < 0, -1, select(value == 0, 0, value)));
}

Term square(const Terms& x) {
  return multiply({{x[0], x[0]}});
}

Term reciprocal(const Terms& x) {
  return divide({{Term(x[0].re.like(1), x[0].is_complex() ? x[0].re.like(0) : Value()), x[0]}});
}

Term isnan(const Terms& x) {
  return x[0].is_complex() ? is_nan(x[0].re) | is_nan(x[0].im) : is_nan(x[0].re);
}

Term isinf(const Terms& x) {
  const auto is_infinite = [](Value part) {
    return part.is(kFloating) ? call("fabs", part) == HUGE_VAL : is_nan(part);
  };
  return x[0].is_complex() ? is_infinite(x[0].re) | is_infinite(x[0].im) : is_infinite(x[0].re);
}

Term angle(const Terms& x) {
  return call("atan2", x[0].is_complex() ? x[0].im : x[0].re.like(0), x[0].re);
}

Term where(const Terms& x) {
  return {select(x[0].re, x[1].re, x[2].re),
          x[1].is_complex() ? select(x[0].re, x[1].im, x[2].im) : Value()};
}

}  // namespace kerntap::fusion::recipe
