#include "array/jobs/job_builder.hpp"

#include <algorithm>

#include "array/cuts/planner.hpp"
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
    value_of(*output);
    formula.outputs.push_back(step_of(*output));
  }
  for (Node* result : results) {
    result->is_result = true;
  }
  job_.height += is_reduction ? 1 : 0;
  lay_out(job_, outputs.front()->size);
  return job_;
}

inline JobBuilder::Slot& JobBuilder::slot_for(const Identity& identity) {
  const auto [a, b, c] = identity.words;
  const uint64_t hash =
      ((a * 0x9e3779b97f4a7c15U) ^ (b * 0xc2b2ae3d27d4eb4fU) ^ c) * 0xff51afd7ed558ccdU;
  for (size_t place = hash >> (64 - std::countr_zero(table_.size()));; ++place) {
    Slot& slot = table_[place & (table_.size() - 1)];
    if (slot.round != round_ ||
        (slot.identity.words[0] == a && slot.identity.words[1] == b &&
         slot.identity.words[2] == c && are_same_view(slot.identity.view, identity.view))) {
      return slot;
    }
  }
}

uint32_t& JobBuilder::intern(const Identity& identity, uint32_t fresh) {
  if (size_t{2} * used_ >= table_.size()) [[unlikely]] {
    for (const Slot& slot : std::exchange(table_, std::vector<Slot>(2 * table_.size()))) {
      if (slot.round == round_) {
        slot_for(slot.identity) = slot;
      }
    }
  }
  Slot& slot = slot_for(identity);
  if (slot.round != round_) {
    slot.round = round_;
    slot.identity.words = {identity.words[0], identity.words[1], identity.words[2]};
    slot.identity.view = identity.view;
    slot.value = fresh;
    ++used_;
  }
  return slot.value;
}

/// Here and elsewhere, members are set in place, because copying a struct that was just written
/// stalls the processor.
uint16_t JobBuilder::add_step(Step::Role role, const Node& node, size_t first_operand) {
  Step& step = job_.formula.steps.emplace_back();
  step.role = role;
  step.dtype = node.dtype;
  step.operands[0] = static_cast<uint16_t>(first_operand);
  return static_cast<uint16_t>(job_.formula.steps.size() - 1);
}

/// Equal scalars have one value, and yet a step each. So an operation on them may be found again,
/// while the code does not depend on which scalars happen to be equal.
uint32_t JobBuilder::add_input(Node& node) {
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
    add_step(is_index ? Step::Role::kIndex : Step::Role::kArray, node, job_.inputs.size());
    job_.inputs.emplace_back(&node, is_index ? nullptr : holder);
  }
  return node.visit.value = node.visit.number = value;
}

/// It has its value.
inline uint16_t JobBuilder::step_of(Node& node) {
  if (node.visit.number == kNoStep) {
    node.visit.number = add_step(Step::Role::kScalar, node, job_.scalars.size());
    job_.scalars.push_back(&node);
  }
  return static_cast<uint16_t>(node.visit.number);
}

void JobBuilder::add_operation(Node& node) {
  const auto operation = static_cast<uint8_t>(node.operation - all_operations().data());
  const auto value_at = [&](size_t index) -> uint64_t {
    return index < node.arity ? value_of(*node.operands[index]) : 0;
  };
  const uint64_t tag = static_cast<uint64_t>(node.role) | (static_cast<uint64_t>(node.dtype) << 8) |
                       (static_cast<uint64_t>(node.work) << 16) | (uint64_t{operation} << 24);
  const Identity identity{{tag | (value_at(0) << 32), value_at(1), value_at(2)}};
  measure_in_kernel(node);
  uint32_t& value = intern(identity, kNoStep);
  if (value == kNoStep) {
    // All have their values by now, so the table stays as it is.
    std::ranges::for_each(node.inputs(), [this](Node* operand) { step_of(*operand); });
    value = add_step(Step::Role::kOperation, node, 0);
    Step& step = job_.formula.steps.back();
    step.work = node.work;
    step.operation = operation;
    std::ranges::transform(node.inputs(), step.operands.begin(), [](const Node* operand) {
      return static_cast<uint16_t>(operand->visit.number);
    });
  }
  node.visit.value = node.visit.number = value;
}

}  // namespace kerntap::fusion
