#include "array/target.hpp"

namespace kerntap::fusion {
namespace {

using compute::Argument;
using compute::Scalar;

Scalar scalar_of(DType type) {
  const DType part = facts_of(type).part;
  if (is_of(part, kFloating)) {
    return part == DType::kFloat32 ? Scalar::kFloat : Scalar::kDouble;
  }
  static_assert(static_cast<int>(Scalar::kUInt64) == static_cast<int>(DType::kUInt64));
  return static_cast<Scalar>(part);
}

Argument buffer_argument(Scalar scalar, compute::BufferState* buffer) {
  return {Argument::Kind::kBuffer, scalar, nullptr, sizeof(void*), buffer};
}

}  // namespace

Argument value_argument(DType type, const void* value) {
  return {Argument::Kind::kValue, scalar_of(type), value, facts_of(type).bytes};
}

void add_data_arguments(const Job& job, Outputs outputs, std::vector<Argument>& arguments) {
  const Formula& formula = job.formula;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Scalar scalar = formula.reduction != nullptr
                              ? Scalar::kOther
                              : scalar_of(formula.steps[formula.outputs[index]].dtype);
    arguments.push_back(buffer_argument(scalar, outputs[index].get()));
  }
  for (const Access& input : job.inputs) {
    if (input.holder != nullptr) {
      arguments.push_back(
          buffer_argument(scalar_of(input.node->dtype), input.holder->buffer.get()));
    }
  }
  for (const Node* scalar : job.scalars) {
    const DType type = facts_of(scalar->dtype).part;
    const auto* bytes = reinterpret_cast<const std::byte*>(scalar->constant.data());
    for (size_t part = 0; part < parts_of(scalar->dtype); ++part) {
      arguments.push_back(value_argument(type, bytes + (part * facts_of(type).bytes)));
    }
  }
}

}  // namespace kerntap::fusion
