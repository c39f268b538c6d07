#include "taps/pytorch/open_calls.hpp"

#include <optional>

#include "format/hashing.hpp"

namespace kerntap::pytorch {

void OpenCalls::begin(const void* call) {
  KnownCall& known = known_.named(layout_.name_of(call));
  if (!known.is_operator) {
    return;
  }
  if (depth_ == calls_.size()) {
    calls_.emplace_back();
  }
  OpenCall& open = calls_[depth_];
  open.call = call;
  open.known = &known;
  open.work = 0;
  open.inputs.clear();
  if (reads_tensors_ && !known.is_view) {
    layout_.read_inputs(call, open.inputs);
    if (known.costs && has_costs(open.inputs)) {
      begin_work(open, *known.costs);
    }
  }
  ++depth_;
}

void OpenCalls::end(const void* call) {
  if (depth_ > 0 && calls_[depth_ - 1].call == call) {
    if (const OpenCall& open = calls_[--depth_]; open.work != 0) {
      end_work(open);
    }
  }
}

uint64_t OpenCalls::hash() const {
  if (depth_ == 0) {
    return 0;
  }
  const auto hash_of = [](const OpenCall& open) {
    return open.inputs.mixed_into(open.known->hash);
  };
  return format::mix(hash_of(calls_.front()), depth_ > 1 ? hash_of(calls_[depth_ - 1]) : 0);
}

void OpenCalls::describe(kerntap_operators& operators) {
  const auto write = [this](const OpenCall& open, std::string& text) {
    text = open.known->name + '(';
    open.inputs.append_text(text);
    return reads_tensors_ ? text.append(")").c_str() : nullptr;
  };
  const OpenCall& outermost = calls_.front();
  const OpenCall& innermost = calls_[depth_ - 1];
  operators = {.name = outermost.known->name.c_str(),
               .inner_name = innermost.known->name.c_str(),
               .tensors = write(outermost, outer_text_),
               .inner_tensors = write(innermost, inner_text_)};
}

void OpenCalls::begin_work(OpenCall& open, const CostRule& rule) {
  KnownCall& known = *open.known;
  if (known.work == 0) {
    const kerntap_kernel kernel{
        .backend = KERNTAP_BACKEND_CPU, .kind = KERNTAP_KIND_WORK, .symbol = known.name.c_str()};
    known.work = kerntap_recorder_kernel(&kernel);
  }
  ask_for_outputs(open.call);
  // A tensor subclass such as DTensor takes an operator with the sizes of the whole, and calls
  // the same operator on its own part. Only the inner call's costs are real.
  for (size_t depth = 0; depth < depth_; ++depth) {
    calls_[depth].is_wrapper |= calls_[depth].known == &known;
  }
  open.is_wrapper = false;
  const char* precision =
      rule.flops != nullptr ? precision_of(open.inputs.tensors.front()) : nullptr;
  const kerntap_fact types{KERNTAP_FACT_TYPES,
                           precision != nullptr ? kerntap_recorder_text(precision) : 0};
  const kerntap_launch work{
      .kernel = known.work, .facts = &types, .fact_count = types.value != 0 ? 1U : 0U};
  const kerntap_facts none{};
  open.work = kerntap_recorder_call_begin(KERNTAP_MARK_DEVICE_WORK, &work, &none);
}

/// The costs depend on the results, so they are stated at the end.
void OpenCalls::end_work(const OpenCall& open) {
  const CostRule rule = open.known->costs.value_or(CostRule());
  layout_.read_outputs(open.call, outputs_);
  const bool has_returned = !outputs_.values.empty() || rule.written_lists != 0;
  if (has_returned && !open.is_wrapper) {
    const std::optional<double> flops =
        rule.flops != nullptr ? rule.flops(open.inputs, outputs_) : std::nullopt;
    const kerntap_facts costs{
        .flops = flops.value_or(0),
        .bytes = rule.bytes(open.inputs, outputs_),
        .given = uint32_t{KERNTAP_GIVEN_BYTES} | (flops ? uint32_t{KERNTAP_GIVEN_FLOPS} : 0)};
    kerntap_mark_set(open.work, &costs);
  }
  kerntap_recorder_call_end(open.work, nullptr);
}

}  // namespace kerntap::pytorch
