// The type and shape of an operation's result, by NumPy's rules.
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "array/context.hpp"
#include "array/graph/operations.hpp"

namespace kerntap {
namespace fusion {
namespace {

using Work = Operation::Work;

/// The categories in rising order are bool, integer, float and complex.
int category_of(DType type) {
  return static_cast<int>(!is_of(type, kBoolean)) + static_cast<int>(is_of(type, kInexact)) +
         static_cast<int>(is_of(type, kComplex));
}

/// The type of arrays and a number together.
DType with_number(DType type, const Number& number) {
  if (category_of(number.type) <= category_of(type)) {
    return type;
  }
  if (is_of(type, kFloating)) {
    return promote(type, DType::kComplex64);
  }
  return promote(type, is_of(number.type, kIntegral) ? DType::kInt64 : number.type);
}

DType common_type(std::span<const Operand> operands, bool is_floating) {
  std::optional<DType> arrays;
  for (const Operand& operand : operands) {
    if (operand.array != nullptr) {
      const DType own = operand.array->node().dtype;
      arrays = arrays && *arrays != own
                   ? promote(is_floating ? facts_of(*arrays).floating : *arrays,
                             is_floating ? facts_of(own).floating : own)
                   : own;
    }
  }
  if (!arrays) {
    // If there are two numbers, as `where` may have, the one of the higher category is treated as
    // an array.
    const DType highest = std::max(operands.front().number.type, operands.back().number.type);
    arrays = is_of(highest, kInexact) ? highest : DType::kBool;
  }
  DType type = *arrays;
  for (const Operand& operand : operands) {
    type = operand.array == nullptr ? with_number(type, operand.number) : type;
  }
  return is_floating ? facts_of(type).floating : type;
}

/// Two integers are never compared as floats. Where that is uint64, the kernel looks at the sign.
DType exact_type(std::span<const Operand> operands) {
  const DType common = common_type(operands, false);
  bool is_held = !is_of(common, kInexact);
  bool needs_top_bit = false;
  for (const Operand& operand : operands) {
    const DType own = operand.array != nullptr ? operand.array->dtype() : operand.number.type;
    if (is_of(own, kInexact)) {
      return common;
    }
    const bool is_number = operand.array == nullptr;
    is_held = is_held && (!is_number || is_in_range(operand.number, common));
    needs_top_bit |=
        is_number ? !is_in_range(operand.number, DType::kInt64) : own == DType::kUInt64;
  }
  const DType widest = needs_top_bit ? DType::kUInt64 : DType::kInt64;
  return is_held ? common : widest;
}

DType work_type(const Operation& operation, std::span<const Operand> operands) {
  if (operation.work == Work::kCommon && operands.size() == 2 && operands[0].array != nullptr &&
      operands[1].array != nullptr) {
    if (const DType type = operands[0].array->node().dtype; type == operands[1].array->node().dtype)
        [[likely]] {
      return type;
    }
  }
  if (operation.work == Work::kExact) {
    return exact_type(operands);
  }
  if (operation.work == Work::kTruth) {
    return DType::kBool;
  }
  const DType common = common_type(operands.subspan(operation.work == Work::kChoice ? 1 : 0),
                                   operation.work == Work::kAsFloat);
  if (operation.work == Work::kQuotient && !is_of(common, kInexact)) {
    return DType::kFloat64;
  }
  return operation.work == Work::kNumeric && common == DType::kBool ? DType::kInt8 : common;
}

DType result_type(const Operation& operation, DType work) {
  switch (operation.result) {
    case Operation::Result::kBool:
      return DType::kBool;
    case Operation::Result::kPart:
      return is_of(work, kComplex) ? facts_of(work).part : work;
    case Operation::Result::kComplex:
      return promote(work, DType::kComplex64);
    case Operation::Result::kSame:
      break;
  }
  return work;
}

[[noreturn]] void refuse_types(const Operation& operation, std::span<const Operand> operands) {
  std::string types;
  for (const Operand& operand : operands) {
    types += types.empty() ? "" : " and ";
    types += name_of(operand.array != nullptr ? operand.array->dtype() : operand.number.type);
  }
  throw ComputeError(fmt::format("{}: it is not defined for {}", operation.name, types));
}

/// Widens `shape` to take in `other`.
void broadcast(Shape& shape, const Shape& other, const char* operation) {
  Shape wide = shape.size() >= other.size() ? shape : other;
  const Shape& narrow = shape.size() >= other.size() ? other : shape;
  for (size_t axis = 0; axis < narrow.size(); ++axis) {
    int64_t& size = wide[wide.size() - narrow.size() + axis];
    if (size != narrow[axis] && size != 1 && narrow[axis] != 1) {
      throw ComputeError(fmt::format("{}: the shapes {} and {} do not broadcast", operation,
                                     to_string(shape), to_string(other)));
    }
    size = size == 1 ? narrow[axis] : size;
  }
  shape = wide;
}

/// The node that stands for a number.
Array constant_for(Context& context, const Operation& operation, const Number& number, DType work) {
  const bool keeps_sign =
      operation.work == Work::kExact && work == DType::kUInt64 && is_negative(number);
  const DType type = keeps_sign ? DType::kInt64 : work;
  return make_constant(context, {}, type, bytes_of(number, type, operation.name));
}

}  // namespace

Array make_operation(const Operation& operation, std::span<const Operand> operands, Typing typing) {
  const auto is_array = [](const Operand& operand) { return operand.array != nullptr; };
  const Node& first = std::ranges::find_if(operands, is_array)->array->node();
  Context& context = first.context;
  Shape shape = first.shape;
  for (const Operand& operand : operands) {
    const Node& node = is_array(operand) ? operand.array->node() : first;
    if (&node.context != &context) {
      throw ComputeError(
          fmt::format("{}: one array is on {} and the other on {}; move one with Array::to",
                      operation.name, context.device().info.id, node.context.device().info.id));
    }
    if (&node != &first && node.shape != shape) {
      broadcast(shape, node.shape, operation.name);
    }
  }
  Array array = make_node(context, Node::Role::kOperation, typing.result, shape);
  if (Node& node = array.node(); node.size > 0) {
    node.operation = &operation;
    node.work = typing.work;
    for (const Operand& operand : operands) {
      node.add_operand(is_array(operand)
                           ? operand.array->node()
                           : constant_for(context, operation, operand.number, typing.work).node());
    }
    context.admit(node);
  }
  return array;
}

Array converted(const Array& array, DType type) {
  static const Operation& row = row_named("astype");
  return make_operation(row, std::array<Operand, 1>{array}, {.work = type, .result = type});
}

}  // namespace fusion

const fusion::Operation& operation_named(std::string_view name) {
  const fusion::Operation& row = fusion::row_named(name);
  if (row.work == fusion::Work::kGiven) {
    throw ComputeError(fmt::format("{} is a function of its own", name));
  }
  return row;
}

Array apply_operation(const fusion::Operation& operation, std::span<const Operand> operands) {
  using namespace fusion;
  const bool has_array = operation.work == Work::kChoice
                             ? !operands.empty() && operands[0].array != nullptr
                             : std::ranges::any_of(operands, &Operand::array);
  if (operands.size() != operation.arity || !has_array) {
    throw ComputeError(fmt::format("{}: it takes {} operands, with an array {}", operation.name,
                                   operation.arity,
                                   operation.work == Work::kChoice ? "first" : "among them"));
  }
  const DType work = work_type(operation, operands);
  if (!is_of(work, operation.kinds)) {
    refuse_types(operation, operands);
  }
  static const Operation& power = row_named("pow");
  if (&operation == &power && operands[1].array == nullptr) {
    const Number& exponent = operands[1].number;
    if (is_of(work, kIntegral) && is_negative(exponent)) {
      throw ComputeError("pow: an integer has no negative power; convert the array with astype");
    }
    if (real_of(exponent) == 2 && exponent.imaginary == 0) {
      static const Operation& square = row_named("square");
      return make_operation(square, operands.first(1), {work, work});
    }
  }
  return make_operation(operation, operands, {work, result_type(operation, work)});
}

}  // namespace kerntap
