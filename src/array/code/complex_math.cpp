// The inverse functions and tanh use Kahan's formulas, which do not cancel.
#include "array/code/complex_math.hpp"

#include <cmath>
#include <numbers>

namespace kerntap::fusion::complex {
namespace {

Term times_i(Term z) {
  return {-z.im, z.re};
}

Term over_i(Term z) {
  return {z.im, -z.re};
}

Term scaled(Term z, double factor) {
  return {z.re * factor, z.im * factor};
}

Value is_zero(Term z) {
  return (z.re == 0) & (z.im == 0);
}

/// A zero stays zero, even when the other factor is infinite.
Value zero_or_product(Value small, Value large) {
  return select(small == 0, small, small * large);
}

}  // namespace

Value abs(Term z) {
  return call("hypot", z.re, z.im);
}

Term multiply(Term a, Term b) {
  return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
}

/// Smith's method, which squares nothing.
Term divide(Term a, Term b) {
  const Value is_wide = call("fabs", b.re) >= call("fabs", b.im);
  const Value large = select(is_wide, b.re, b.im);
  const Value small = select(is_wide, b.im, b.re);
  const Value by_zero = is_zero(b);
  const Value ratio = small / large;
  const Value scale = 1 / select(by_zero, 0, large + (small * ratio));
  const Value re = select(is_wide, a.re + (a.im * ratio), (a.re * ratio) + a.im);
  const Value im = select(is_wide, a.im - (a.re * ratio), (a.im * ratio) - a.re);
  return {select(by_zero, a.re, re) * scale, select(by_zero, a.im, im) * scale};
}

Term pow(Term base, Term exponent) {
  const Term general = exp(multiply(exponent, log(base)));
  const Value of_zero = select(exponent.re > 0, base.re.like(0), NAN);
  const Value is_one = is_zero(exponent);
  return {select(is_one, 1, select(is_zero(base), of_zero, general.re)),
          select(is_one, 0, select(is_zero(base), of_zero, general.im))};
}

Term sign(Term z) {
  const Value size = select(is_zero(z), 1, abs(z));
  return {z.re / size, z.im / size};
}

Term sqrt(Term z) {
  const Value large = call("sqrt", (0.5 * call("fabs", z.re)) + (0.5 * abs(z)));
  const Value small = select(large == 0, 0, call("fabs", z.im) / (2 * large));
  const Value is_left = z.re < 0;
  return {select(is_left, small, large), call("copysign", select(is_left, large, small), z.im)};
}

Term exp(Term z) {
  const Value size = call("exp", z.re);
  return {size * call("cos", z.im), zero_or_product(call("sin", z.im), size)};
}

Term exp2(Term z) {
  return exp(scaled(z, std::numbers::ln2));
}

Term expm1(Term z) {
  const Value half_sine = call("sin", 0.5 * z.im);
  return {(call("expm1", z.re) * call("cos", z.im)) - (2 * half_sine * half_sine),
          zero_or_product(call("sin", z.im), call("exp", z.re))};
}

Term log(Term z) {
  // Near the unit circle, the logarithm of the rounded size would have few right digits.
  const Value size = abs(z);
  const Value x = call("fabs", z.re);
  const Value y = call("fabs", z.im);
  const Value large = select(x > y, x, y);
  const Value small = select(x > y, y, x);
  const Value near = 0.5 * call("log1p", ((large - 1) * (large + 1)) + (small * small));
  return {select((size > 0.75) & (size < 1.5), near, call("log", size)), call("atan2", z.im, z.re)};
}

Term log2(Term z) {
  return scaled(log(z), std::numbers::log2e);
}

Term log10(Term z) {
  return scaled(log(z), std::numbers::log10e);
}

Term log1p(Term z) {
  const Term shifted(z.re + 1, z.im);
  const Value near = 0.5 * call("log1p", (z.re * (z.re + 2)) + (z.im * z.im));
  return {select(abs(z) < 0.5, near, call("log", abs(shifted))), call("atan2", z.im, shifted.re)};
}

Term sin(Term z) {
  return over_i(sinh(times_i(z)));
}

Term cos(Term z) {
  return cosh(times_i(z));
}

Term tan(Term z) {
  return over_i(tanh(times_i(z)));
}

Term asin(Term z) {
  const Term low = sqrt({1 - z.re, -z.im});
  const Term high = sqrt({1 + z.re, z.im});
  return {call("atan2", z.re, (low.re * high.re) - (low.im * high.im)),
          call("asinh", (low.re * high.im) - (low.im * high.re))};
}

Term acos(Term z) {
  const Term low = sqrt({1 - z.re, -z.im});
  const Term high = sqrt({1 + z.re, z.im});
  return {2 * call("atan2", low.re, high.re),
          call("asinh", (high.re * low.im) - (high.im * low.re))};
}

Term atan(Term z) {
  return over_i(atanh(times_i(z)));
}

Term sinh(Term z) {
  return {call("sinh", z.re) * call("cos", z.im),
          zero_or_product(call("sin", z.im), call("cosh", z.re))};
}

Term cosh(Term z) {
  return {call("cosh", z.re) * call("cos", z.im),
          zero_or_product(call("sin", z.im), call("sinh", z.re))};
}

Term tanh(Term z) {
  // Past 20, the result is 1 to double precision, and the squares below would soon overflow.
  const Value sine =
      call("sinh", select(call("fabs", z.re) > 20, call("copysign", 20, z.re), z.re));
  const Value tangent = call("tan", z.im);
  const Value secant_squared = 1 + (tangent * tangent);
  const Value divisor = 1 + (secant_squared * sine * sine);
  return {secant_squared * call("sqrt", 1 + (sine * sine)) * sine / divisor, tangent / divisor};
}

Term asinh(Term z) {
  return over_i(asin(times_i(z)));
}

Term acosh(Term z) {
  const Term low = sqrt({z.re - 1, z.im});
  const Term high = sqrt({z.re + 1, z.im});
  return {call("asinh", (low.re * high.re) + (low.im * high.im)),
          2 * call("atan2", low.im, high.re)};
}

Term atanh(Term z) {
  const Value x = call("fabs", z.re);
  const Value y_squared = z.im * z.im;
  const Value size = 0.25 * call("log1p", 4 * x / (((1 - x) * (1 - x)) + y_squared));
  return {call("copysign", size, z.re),
          0.5 * call("atan2", 2 * z.im, ((1 - x) * (1 + x)) - y_squared)};
}

}  // namespace kerntap::fusion::complex
