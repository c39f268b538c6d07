// From a formula to code: loads, casts and roundings around the operations' recipes.
#include "array/code/lowering.hpp"

#include <cmath>

namespace kerntap::fusion {
namespace {

using Op = Instruction::Op;

Value rounded_to_half(Value value) {
  return value.as(DType::kUInt16, Op::kToHalf).as(DType::kFloat32, Op::kFromHalf);
}

/// Rounds towards zero, and sets the last bit if that is inexact, so that rounding again does no
/// harm.
Value rounded_to_odd(Value wide) {
  const Value narrow = wide.as(DType::kFloat32);
  const Value size = call("fabs", narrow.as(DType::kFloat64));
  const Value true_size = call("fabs", wide);
  const Value is_above = size > true_size;
  const Value bits = narrow.as(DType::kUInt32, Op::kBitCast) - is_above.as(DType::kUInt32);
  return (bits | (is_above | (size < true_size)).as(DType::kUInt32))
      .as(DType::kFloat32, Op::kBitCast);
}

Value saturated(Value value, DType type) {
  const double past =
      std::ldexp(1, static_cast<int>(bits_of(type)) - (is_of(type, kSigned) ? 1 : 0));
  const double least = is_of(type, kSigned) ? -past : 0;
  const Value whole = select((value >= least) & (value < past), value, 0).as(type);
  const Value capped = select(value >= past, whole.with_bits(highest_of(type)), whole);
  return select(value < least, whole.with_bits(lowest_of(type)), capped);
}

Term cast(Term term, DType from, DType to) {
  const Value re = term.re;
  if (from == to || re.type() == to) {
    return from == to ? term : re;
  }
  if (is_of(to, kComplex)) {
    const Value real = re.as(facts_of(to).part);
    return {real, term.is_complex() ? term.im.as(real.type()) : real.like(0)};
  }
  if (to == DType::kBool) {
    return term.is_complex() ? (re != 0) | (term.im != 0) : re != 0;
  }
  if (to == DType::kFloat16) {
    return rounded_to_half(re.type() == DType::kFloat64 ? rounded_to_odd(re)
                                                        : re.as(DType::kFloat32));
  }
  return re.is(kFloating) && is_of(to, kIntegral) ? saturated(re, to) : re.as(to);
}

Term load(Code& code, Op op, DType type) {
  std::vector<DType>& list = op == Op::kInput ? code.inputs : code.scalars;
  const auto part = [&](uint8_t which) {
    return emit(code,
                {.op = op, .type = facts_of(type).part, .part = which, .bits = list.size() - 1});
  };
  list.push_back(type);
  const Value first = part(0);
  if (type == DType::kBool) {
    return first != 0;
  }
  if (type == DType::kFloat16) {
    return first.as(DType::kFloat32, Op::kFromHalf);
  }
  return {first, is_of(type, kComplex) ? part(1) : Value()};
}

void give(Code& code, Term term, DType type) {
  const Value first =
      term.re.as(facts_of(type).part, type == DType::kFloat16 ? Op::kToHalf : Op::kConvert);
  code.results.push_back({type, {first.number, term.im.number}});
}

Term apply(const Step& step, const Formula& formula, const std::vector<Term>& terms) {
  const Operation& row = step.row();
  Terms operands;
  std::optional<size_t> signed_side;
  for (size_t index = 0; index < row.arity; ++index) {
    const DType own = formula.steps[step.operands[index]].dtype;
    const bool is_condition = row.work == Operation::Work::kChoice && index == 0;
    operands[index] =
        cast(terms[step.operands[index]], own, is_condition ? DType::kBool : step.work);
    if (row.work == Operation::Work::kExact && step.work == DType::kUInt64 && is_of(own, kSigned)) {
      signed_side = index;
    }
  }
  const Term result = row.recipe(operands);
  if (signed_side) {
    // A negative number compares with any uint64 as 0 does with 1.
    const Value one = operands[0].re.like(1);
    Terms known{{one, one}};
    known[*signed_side] = one.like(0);
    return select(terms[step.operands[*signed_side]].re < 0, row.recipe(known).re, result.re);
  }
  if (row.work == Operation::Work::kGiven) {
    return cast(result, step.work, step.dtype);
  }
  return step.dtype == DType::kFloat16 ? rounded_to_half(result.re) : result;
}

void give_merged(Code& code, const Formula& formula, Term more) {
  const Term total = load(code, Op::kInput, formula.total);
  give(code, row_named(formula.reduction->merge).recipe({{total, more}}), formula.total);
}

}  // namespace

Code element_code(const Formula& formula) {
  Code code;
  code.uses_fma = formula.uses_fma;
  std::vector<Term> terms;
  for (const Step& step : formula.steps) {
    const Op source = step.role == Step::Role::kScalar ? Op::kScalar : Op::kInput;
    terms.push_back(step.role == Step::Role::kOperation ? apply(step, formula, terms)
                                                        : load(code, source, step.dtype));
  }
  for (const uint16_t output : formula.outputs) {
    const DType type = formula.steps[output].dtype;
    if (formula.reduction != nullptr) {
      give_merged(code, formula, cast(terms[output], type, formula.total));
    } else {
      give(code, terms[output], type);
    }
  }
  return code;
}

Code merge_code(const Formula& formula) {
  Code code;
  give_merged(code, formula, load(code, Op::kInput, formula.total));
  return code;
}

Code finish_code(const Formula& formula) {
  Code code;
  Term total = load(code, Op::kInput, formula.total);
  const Value divisor = load(code, Op::kScalar, divisor_type(formula)).re;
  if (formula.reduction->result == Reduction::Result::kMean) {
    total = {total.re / divisor, total.is_complex() ? total.im / divisor : Value()};
  }
  give(code, cast(total, formula.total, formula.result), formula.result);
  return code;
}

}  // namespace kerntap::fusion
