#include "array/job_builder.hpp"

#include <algorithm>

#include "array/planner.hpp"
#include "kerntap/array/fusion.hpp"

namespace kerntap::fusion {
namespace {

constexpr uint32_t kNoStep = UINT32_MAX;

/// The value of a scalar, unlike that of any other node, is not the number of its step.
constexpr uint32_t kFirstScalarValue = 1U << 16;

bool are_same_view(const Node* a, const Node* b) {
  return a == b ||
         (a != nullptr && b != nullptr && a->shape == b->shape &&
          std::equal(a->window.strides.begin(), a->window.strides.begin() + a->shape.size(),
                     b->window.strides.begin()));
}

}  // namespace

Job& JobBuilder::build(std::span<Node* const> results, bool will_run) {
  walk_.begin_pass();
  ++round_;
  used_ = 0;
  Formula& formula = job_.formula;
  formula.steps.clear();
  formula.outputs.clear();
  formula.uses_fma = uses_fma();
  job_.inputs.clear();
  job_.scalars.clear();

  const Node& first = *results.front();
  const bool is_reduction = first.role == Node::Role::kReduction;
  const std::span<Node* const> outputs = is_reduction ? first.inputs() : results;
  formula.reduction = is_reduction ? first.fold.reduction : nullptr;
  formula.total = is_reduction ? first.work : DType();
  formula.result = is_reduction ? first.dtype : DType();
  job_.slabs = is_reduction ? first.fold.slabs : Slabs();
  job_.parts = 1;
  job_.cut = first.cut;
  job_.shape = &outputs.front()->shape;
  job_.height = 0;

  const auto leave = [this, will_run](Node& node) {
    node.times_computed += will_run ? 1 : 0;
    add_operation(node);
  };
  for (Node* output : outputs) {
    if (is_fused(*output)) {
      walk_.post_order(*output, fused_operands, leave);
      job_.height = std::max(job_.height, output->kernel_height);
    }
    formula.outputs.push_back(step_of(*output));
  }
  for (Node* result : results) {
    result->is_result = true;
  }
  job_.height += is_reduction ? 1 : 0;
  lay_out(job_, outputs.front()->size);
  return job_;
}

JobBuilder::Slot& JobBuilder::slot_for(const Identity& identity) {
  const auto [a, b, c] = identity.words;
  const uint64_t hash =
      ((a * 0x9e3779b97f4a7c15U) ^ (b * 0xc2b2ae3d27d4eb4fU) ^ c) * 0xff51afd7ed558ccdU;
  for (size_t place = hash >> (64 - std::countr_zero(table_.size()));; ++place) {
    Slot& slot = table_[place & (table_.size() - 1)];
    if (slot.round != round_ || (slot.identity.words == identity.words &&
                                 are_same_view(slot.identity.view, identity.view))) {
      return slot;
    }
  }
}

uint32_t JobBuilder::intern(const Identity& identity, uint32_t fresh) {
  if (size_t{2} * used_ >= table_.size()) [[unlikely]] {
    for (const Slot& slot : std::exchange(table_, std::vector<Slot>(2 * table_.size()))) {
      if (slot.round == round_) {
        slot_for(slot.identity) = slot;
      }
    }
  }
  Slot& slot = slot_for(identity);
  if (slot.round != round_) {
    slot = {round_, identity, fresh};
    ++used_;
  }
  return slot.value;
}

uint16_t JobBuilder::add_step(const Step& step) {
  job_.formula.steps.push_back(step);
  return static_cast<uint16_t>(job_.formula.steps.size() - 1);
}

/// Equal scalars have one value, and yet a step each. So an operation on them may be found again,
/// while the code does not depend on which scalars happen to be equal.
uint32_t JobBuilder::value_of(Node& node) {
  if (!walk_.mark(node)) {
    return node.visit.value;
  }
  const auto next = static_cast<uint32_t>(job_.formula.steps.size());
  const auto tag = static_cast<uint64_t>(node.role) | (static_cast<uint64_t>(node.dtype) << 8);
  const bool is_view = node.role == Node::Role::kView;
  const bool is_index = node.role == Node::Role::kIndex;
  if (node.role == Node::Role::kConstant) {
    node.visit.number = kNoStep;
    return node.visit.value =
               intern({{tag, node.constant[0], node.constant[1]}}, kFirstScalarValue + used_);
  }
  const Node* holder = &node.holder();
  uint32_t value = next;
  if (is_view) {
    value = intern(
        {{tag, reinterpret_cast<uintptr_t>(holder), static_cast<uint64_t>(node.window.offset)},
         &node},
        next);
  }
  if (value == next) {
    add_step({.role = is_index ? Step::Role::kIndex : Step::Role::kArray,
              .dtype = node.dtype,
              .operands = {static_cast<uint16_t>(job_.inputs.size())}});
    job_.inputs.push_back({.node = &node, .holder = is_index ? nullptr : holder});
  }
  return node.visit.value = node.visit.number = value;
}

uint16_t JobBuilder::step_of(Node& node) {
  value_of(node);
  if (node.visit.number == kNoStep) {
    node.visit.number = add_step({.role = Step::Role::kScalar,
                                  .dtype = node.dtype,
                                  .operands = {static_cast<uint16_t>(job_.scalars.size())}});
    job_.scalars.push_back(&node);
  }
  return static_cast<uint16_t>(node.visit.number);
}

void JobBuilder::add_operation(Node& node) {
  Step step{.role = Step::Role::kOperation,
            .dtype = node.dtype,
            .work = node.work,
            .operation = static_cast<uint8_t>(node.operation - all_operations().data())};
  Identity identity{{static_cast<uint64_t>(node.role) | (static_cast<uint64_t>(step.dtype) << 8) |
                     (static_cast<uint64_t>(step.work) << 16) | (uint64_t{step.operation} << 24)}};
  measure_in_kernel(node);
  for (size_t index = 0; Node* operand : node.inputs()) {
    identity.words[1 + (index / 2)] |= uint64_t{value_of(*operand)} << (32 * (index % 2));
    ++index;
  }
  uint32_t value = intern(identity, kNoStep);
  if (value == kNoStep) {
    std::ranges::transform(node.inputs(), step.operands.begin(),
                           [this](Node* operand) { return step_of(*operand); });
    value = slot_for(identity).value = add_step(step);
  }
  node.visit.value = node.visit.number = value;
}

}  // namespace kerntap::fusion
