// A new operation is a row here, and its name in kerntap/array/operations.hpp.
#include "array/graph/operations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "array/code/complex_math.hpp"
#include "array/code/recipes.hpp"

namespace kerntap::fusion {
namespace {

using enum Operation::Work;
using Gives = Operation::Result;

constexpr unsigned kNumbers = kIntegral | kInexact;
constexpr unsigned kBits = kBoolean | kIntegral;

Term rounded(const char* function, Term term) {
  if (!term.re.is(kFloating)) {
    return term;
  }
  return {call(function, term.re), term.is_complex() ? call(function, term.im) : Value()};
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNTAP_DO(...) [](const Terms& x) -> Term { return __VA_ARGS__; }

/// A function of <math.h>, which the second form extends to complex numbers.
#define KERNTAP_REAL(name) \
  {#name, 1, kAsFloat, kFloating, Gives::kSame, KERNTAP_DO(call(#name, x[0].re))}
#define KERNTAP_ANALYTIC(name) \
  {#name,        1,            \
   kAsFloat,     kInexact,     \
   Gives::kSame, KERNTAP_DO(x[0].is_complex() ? complex::name(x[0]) : call(#name, x[0].re))}
#define KERNTAP_REAL_PAIR(name) \
  {#name, 2, kAsFloat, kFloating, Gives::kSame, KERNTAP_DO(call(#name, x[0].re, x[1].re))}
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
constexpr auto kOperations = std::to_array<Operation>({
    // Name, operands, how it is typed, what it takes and gives, recipe; symbol, precedence, flops.
    {"add", 2, kCommon, kAnyKind, Gives::kSame, recipe::add, "+", 10},
    {"subtract", 2, kCommon, kNumbers, Gives::kSame, recipe::subtract, "-", 10},
    {"multiply", 2, kCommon, kAnyKind, Gives::kSame, recipe::multiply, "*", 11, 1, 6},
    {"divide", 2, kQuotient, kInexact, Gives::kSame, recipe::divide, "/", 11, 1, 9},
    {"remainder", 2, kNumeric, kReal, Gives::kSame, recipe::remainder, "%", 11},
    {"floor_divide", 2, kNumeric, kReal, Gives::kSame, recipe::floor_divide},
    {"fmod", 2, kNumeric, kReal, Gives::kSame, recipe::fmod},
    {"pow", 2, kNumeric, kNumbers, Gives::kSame, recipe::pow},
    {"minimum", 2, kCommon, kAnyKind, Gives::kSame, recipe::minimum},
    {"maximum", 2, kCommon, kAnyKind, Gives::kSame, recipe::maximum},
    {"negative", 1, kCommon, kNumbers, Gives::kSame, recipe::negative, "-", 12},
    {"positive", 1, kCommon, kNumbers, Gives::kSame, KERNTAP_DO(x[0]), "+", 12, 0, 0},
    {"abs", 1, kCommon, kAnyKind, Gives::kPart, recipe::abs},
    {"sign", 1, kCommon, kNumbers, Gives::kSame, recipe::sign},
    {"square", 1, kNumeric, kNumbers, Gives::kSame, recipe::square, nullptr, 0, 1, 6},
    {"reciprocal", 1, kCommon, kInexact, Gives::kSame, recipe::reciprocal, nullptr, 0, 1, 9},

    {"equal", 2, kExact, kAnyKind, Gives::kBool, recipe::equal, "==", 7, 0, 0},
    {"not_equal", 2, kExact, kAnyKind, Gives::kBool, KERNTAP_DO(~recipe::equal(x).re), "!=", 7, 0, 0},
    {"less", 2, kExact, kAnyKind, Gives::kBool, recipe::less, "<", 8, 0, 0},
    {"less_equal", 2, kExact, kAnyKind, Gives::kBool, recipe::less_equal, "<=", 8, 0, 0},
    {"greater", 2, kExact, kAnyKind, Gives::kBool, KERNTAP_DO(recipe::less({{x[1], x[0]}})), ">", 8, 0, 0},
    {"greater_equal", 2, kExact, kAnyKind, Gives::kBool, KERNTAP_DO(recipe::less_equal({{x[1], x[0]}})), ">=", 8, 0, 0},

    {"logical_and", 2, kTruth, kBoolean, Gives::kSame, KERNTAP_DO(x[0].re & x[1].re), "&&", 3},
    {"logical_or", 2, kTruth, kBoolean, Gives::kSame, KERNTAP_DO(x[0].re | x[1].re), "||", 2},
    {"logical_xor", 2, kTruth, kBoolean, Gives::kSame, KERNTAP_DO(x[0].re ^ x[1].re)},
    {"logical_not", 1, kTruth, kBoolean, Gives::kSame, KERNTAP_DO(~x[0].re), "!", 12},
    {"bitwise_and", 2, kCommon, kBits, Gives::kSame, KERNTAP_DO(x[0].re & x[1].re), "&", 6},
    {"bitwise_or", 2, kCommon, kBits, Gives::kSame, KERNTAP_DO(x[0].re | x[1].re), "|", 4},
    {"bitwise_xor", 2, kCommon, kBits, Gives::kSame, KERNTAP_DO(x[0].re ^ x[1].re), "^", 5},
    {"invert", 1, kCommon, kBits, Gives::kSame, KERNTAP_DO(~x[0].re), "~", 12},
    {"left_shift", 2, kNumeric, kIntegral, Gives::kSame, recipe::left_shift, "<<", 9},
    {"right_shift", 2, kNumeric, kIntegral, Gives::kSame, recipe::right_shift, ">>", 9},

    {"floor", 1, kCommon, kReal, Gives::kSame, KERNTAP_DO(rounded("floor", x[0]))},
    {"ceil", 1, kCommon, kReal, Gives::kSame, KERNTAP_DO(rounded("ceil", x[0]))},
    {"trunc", 1, kCommon, kReal, Gives::kSame, KERNTAP_DO(rounded("trunc", x[0]))},
    {"round", 1, kCommon, kAnyKind, Gives::kSame, KERNTAP_DO(rounded("rint", x[0]))},
    {"rint", 1, kAsFloat, kInexact, Gives::kSame, KERNTAP_DO(rounded("rint", x[0]))},

    {"isnan", 1, kCommon, kAnyKind, Gives::kBool, recipe::isnan, nullptr, 0, 0, 0},
    {"isinf", 1, kCommon, kAnyKind, Gives::kBool, recipe::isinf, nullptr, 0, 0, 0},
    {"isfinite", 1, kCommon, kAnyKind, Gives::kBool, KERNTAP_DO(~(recipe::isnan(x).re | recipe::isinf(x).re)), nullptr, 0, 0, 0},
    {"signbit", 1, kAsFloat, kFloating, Gives::kBool, KERNTAP_DO(call("copysign", 1, x[0].re) < 0), nullptr, 0, 0, 0},

    KERNTAP_ANALYTIC(sqrt),
    KERNTAP_ANALYTIC(exp),
    KERNTAP_ANALYTIC(exp2),
    KERNTAP_ANALYTIC(expm1),
    KERNTAP_ANALYTIC(log),
    KERNTAP_ANALYTIC(log2),
    KERNTAP_ANALYTIC(log10),
    KERNTAP_ANALYTIC(log1p),
    KERNTAP_ANALYTIC(sin),
    KERNTAP_ANALYTIC(cos),
    KERNTAP_ANALYTIC(tan),
    KERNTAP_ANALYTIC(asin),
    KERNTAP_ANALYTIC(acos),
    KERNTAP_ANALYTIC(atan),
    KERNTAP_ANALYTIC(sinh),
    KERNTAP_ANALYTIC(cosh),
    KERNTAP_ANALYTIC(tanh),
    KERNTAP_ANALYTIC(asinh),
    KERNTAP_ANALYTIC(acosh),
    KERNTAP_ANALYTIC(atanh),
    KERNTAP_REAL(cbrt),
    KERNTAP_REAL(erf),
    KERNTAP_REAL(erfc),
    KERNTAP_REAL(tgamma),
    KERNTAP_REAL(lgamma),
    KERNTAP_REAL_PAIR(atan2),
    KERNTAP_REAL_PAIR(hypot),
    KERNTAP_REAL_PAIR(copysign),

    {"real", 1, kCommon, kAnyKind, Gives::kPart, KERNTAP_DO(x[0].re), nullptr, 0, 0, 0},
    {"imag", 1, kCommon, kAnyKind, Gives::kPart, KERNTAP_DO(x[0].is_complex() ? x[0].im : x[0].re.like(0)), nullptr, 0, 0, 0},
    {"conj", 1, kNumeric, kNumbers, Gives::kSame, KERNTAP_DO({x[0].re, x[0].is_complex() ? -x[0].im : Value()}), nullptr, 0, 0, 1},
    {"angle", 1, kAsFloat, kInexact, Gives::kPart, recipe::angle},
    {"make_complex", 2, kAsFloat, kFloating, Gives::kComplex, KERNTAP_DO({x[0].re, x[1].re}), nullptr, 0, 0, 0},

    {"where", 3, kChoice, kAnyKind, Gives::kSame, recipe::where, nullptr, 0, 0, 0},
    {"astype", 1, kGiven, kAnyKind, Gives::kSame, KERNTAP_DO(x[0]), nullptr, 0, 0, 0},
    {"arange", 3, kGiven, kReal, Gives::kSame, KERNTAP_DO(x[1].re + (x[0].re * x[2].re)), nullptr, 0, 2},
});
// clang-format on

#undef KERNTAP_DO
#undef KERNTAP_REAL
#undef KERNTAP_ANALYTIC
#undef KERNTAP_REAL_PAIR

}  // namespace

std::span<const Operation> all_operations() {
  return kOperations;
}

const Operation& row_named(std::string_view name) {
  const auto* row = std::ranges::find(kOperations, name, &Operation::name);
  if (row == kOperations.end()) {
    throw ComputeError(fmt::format("there is no operation {:?}", name));
  }
  return *row;
}

}  // namespace kerntap::fusion
