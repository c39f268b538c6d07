// The table of reductions such as sums and means, and the functions that make their nodes.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "array/context.hpp"
#include "array/graph/operations.hpp"

namespace kerntap {
namespace fusion {
namespace {

using Identity = Reduction::Identity;
using Outcome = Reduction::Result;

constexpr auto kReductions = std::to_array<Reduction>({
    {"sum", "add", Identity::kZero, Outcome::kWide},
    {"prod", "multiply", Identity::kOne, Outcome::kWide},
    {"min", "minimum", Identity::kHighest, Outcome::kSame},
    {"max", "maximum", Identity::kLowest, Outcome::kSame},
    {"mean", "add", Identity::kZero, Outcome::kMean},
    {"any", "logical_or", Identity::kZero, Outcome::kBool},
    {"all", "logical_and", Identity::kOne, Outcome::kBool},
});

/// Floats add up in double precision where the device has that.
Typing typing_of(const Reduction& reduction, DType type, bool has_double) {
  const DType precise = promote(type, has_double ? DType::kFloat64 : DType::kFloat32);
  if (reduction.result == Outcome::kBool) {
    return {DType::kBool, DType::kBool};
  }
  if (reduction.result == Outcome::kSame) {
    return {type == DType::kFloat16 ? DType::kFloat32 : type, type};
  }
  if (is_of(type, kInexact)) {
    return {precise, type};
  }
  const DType wide = is_of(type, kUnsigned) ? DType::kUInt64 : DType::kInt64;
  const DType result = reduction.result == Outcome::kMean ? DType::kFloat64 : wide;
  return {result, result};
}

Array reduce_nothing(const Reduction& reduction, const Node& operand, const Shape& shape,
                     DType type) {
  if (reduction.result == Outcome::kSame) {
    throw ComputeError(
        fmt::format("{}: an empty axis of {} has none", reduction.name, to_string(operand.shape)));
  }
  const Number undefined(std::complex<double>(NAN, is_of(type, kComplex) ? NAN : 0));
  return make_constant(operand.context, shape, type,
                       reduction.result == Outcome::kMean
                           ? bytes_of(undefined, type, reduction.name)
                           : reduction.identity_in(type));
}

}  // namespace

std::span<const Reduction> all_reductions() {
  return kReductions;
}

Bytes Reduction::identity_in(DType type) const {
  if (identity == Identity::kZero || identity == Identity::kOne) {
    return bytes_of(identity == Identity::kOne, type, name);
  }
  if (!is_of(type, kInexact)) {
    return {identity == Identity::kLowest ? lowest_of(type) : highest_of(type)};
  }
  const double end = identity == Identity::kLowest ? -HUGE_VAL : HUGE_VAL;
  return bytes_of(std::complex(end, is_of(type, kComplex) ? end : 0), type, name);
}

}  // namespace fusion

Array reduce(std::string_view name, const Array& x, Axis axis, bool keepdims) {
  using namespace fusion;
  const auto* row = std::ranges::find(kReductions, name, &Reduction::name);
  if (row == kReductions.end()) {
    throw ComputeError(fmt::format("there is no reduction {:?}", name));
  }
  Node& operand = x.node();
  const size_t first = axis.number ? axis_of(*axis.number, operand.shape, row->name) : 0;
  const size_t past = axis.number ? first + 1 : operand.shape.size();
  Slabs slabs{1, 1, 1, 1, first};
  Shape shape;
  for (size_t place = 0; place < operand.shape.size(); ++place) {
    const int64_t size = operand.shape[place];
    const bool is_reduced = place >= first && place < past;
    int64_t& kept = place < first ? slabs.outer : slabs.inner;
    (is_reduced ? slabs.length : kept) *= size;
    if (!is_reduced || keepdims) {
      shape.push_back(is_reduced ? 1 : size);
    }
  }
  slabs.divisor = slabs.length;
  Context& context = operand.context;
  const Typing typing = typing_of(*row, operand.dtype, context.device().info.has_double);
  if (slabs.length == 0) {
    return reduce_nothing(*row, operand, shape, typing.result);
  }
  Array array = make_node(context, Node::Role::kReduction, typing.result, shape);
  if (Node& node = array.node(); node.size > 0) {
    node.work = typing.work;
    node.fold = {row, slabs};
    node.add_operand(operand);
    context.admit(node);
  }
  return array;
}

}  // namespace kerntap
