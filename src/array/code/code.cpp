#include "array/code/code.hpp"

namespace kerntap::fusion {
namespace {

using Op = Instruction::Op;

std::array<Value, 2> matched(Side left, Side right) {
  return {left.is_constant ? right.value.like(left.constant) : left.value,
          right.is_constant ? left.value.like(right.constant) : right.value};
}

}  // namespace

Value emit(Code& code, const Instruction& instruction) {
  code.instructions.push_back(instruction);
  return {&code, static_cast<uint32_t>(code.instructions.size() - 1)};
}

Value Value::like(double value) const {
  return with_bits(is(kFloating) ? bytes_of(value, type(), "")[0]
                                 : static_cast<uint64_t>(static_cast<int64_t>(value)));
}

Value Value::with_bits(uint64_t bits) const {
  const uint64_t mask = is(kBoolean) ? 1 : UINT64_MAX >> (64 - bits_of(type()));
  return emit(*code, {.op = Op::kConstant, .type = type(), .bits = bits & mask});
}

Value Value::as(DType other, Op how) const {
  return other == type()
             ? *this
             : emit(*code, {.op = how, .type = other, .arity = 1, .operands = {number}});
}

Value combine(Op op, Side left, Side right) {
  const auto [x, y] = matched(left, right);
  return emit(*x.code, {.op = op,
                        .type = op >= Op::kLess ? DType::kBool : x.type(),
                        .arity = 2,
                        .operands = {x.number, y.number}});
}

Value select(Value condition, Side if_true, Side if_false) {
  const auto [x, y] = matched(if_true, if_false);
  return emit(*x.code, {.op = Op::kSelect,
                        .type = x.type(),
                        .arity = 3,
                        .operands = {condition.number, x.number, y.number}});
}

Value call(const char* function, Value argument) {
  return emit(*argument.code, {.op = Op::kCall,
                               .type = argument.type(),
                               .arity = 1,
                               .operands = {argument.number},
                               .function = function});
}

Value call(const char* function, Side first, Side second) {
  const auto [x, y] = matched(first, second);
  return emit(*x.code, {.op = Op::kCall,
                        .type = x.type(),
                        .arity = 2,
                        .operands = {x.number, y.number},
                        .function = function});
}

Value operator-(Value value) {
  if (!value.is(kFloating)) {
    return 0 - value;
  }
  return emit(*value.code,
              {.op = Op::kNegate, .type = value.type(), .arity = 1, .operands = {value.number}});
}

}  // namespace kerntap::fusion
