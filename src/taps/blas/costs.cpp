#include "taps/blas/costs.hpp"

#include <algorithm>

namespace kerntap::blas {
namespace {

constexpr uint32_t kGivenSizes = KERNTAP_GIVEN_M | KERNTAP_GIVEN_N | KERNTAP_GIVEN_K;

/// Returns the size of the operands of a batch of `count` problems like `problem`. A matrix that
/// the whole batch shares counts once.
double bytes_of(const Problem& problem, const Variant& variant, double count) {
  const double all = (count * problem.elements) - ((count - 1) * problem.shared_elements);
  if (const Elements* elements = variant.routine->elements) {
    const double results = count * problem.result_elements;
    return ((all - results) * elements->factor_bytes) + (results * elements->result_bytes);
  }
  return all * (variant.is_single() ? 4 : 8) * (problem.is_complex() ? 2 : 1);
}

/// The costs of `count` problems that have the call's present arguments.
Costs costs_of_alike(const Slot& slot, const Call& call, int64_t count) {
  const Arguments& given = call.given;
  Problem problem(slot.variant.is_complex(), given.layout == 'R');
  problem.invalid = call.invalid;
  if (!slot.library->conjugates) {
    problem.require(given.transa != 'R', given.transa).require(given.transb != 'R', given.transb);
  }
  if (count > 1 && slot.variant.routine->name.ends_with("_strided")) {
    problem.shared = {given.stridea == 0 ? &given.lda : nullptr,
                      given.strideb == 0 ? &given.ldb : nullptr};
  }
  slot.variant.routine->describe(given, problem);
  Costs costs{
      .problems = static_cast<uint64_t>(std::max<int64_t>(count, 0)),
      .transposes = static_cast<uint64_t>((given.transa & 0x7f) | ((given.transb & 0x7f) << 8)),
      .invalid = problem.invalid};
  kerntap_facts& amounts = costs.amounts;
  const auto state = [&amounts](int64_t size, int64_t& member, uint32_t bit) {
    member = std::max<int64_t>(size, 0);
    amounts.given |= size >= 0 ? bit : 0;
  };
  state(problem.m, amounts.m, KERNTAP_GIVEN_M);
  state(problem.n, amounts.n, KERNTAP_GIVEN_N);
  state(problem.k, amounts.k, KERNTAP_GIVEN_K);
  if (problem.invalid == nullptr) {
    const flops::Size problems = costs.problems;
    amounts.flops = problems * problem.flops.value_or(0);
    amounts.bytes = bytes_of(problem, slot.variant, problems);
    amounts.given |= KERNTAP_GIVEN_BYTES | (problem.flops ? KERNTAP_GIVEN_FLOPS : 0);
  }
  return costs;
}

void add_group(Costs& sum, const Costs& group) {
  kerntap_facts& amounts = sum.amounts;
  if (amounts.m != group.amounts.m || amounts.n != group.amounts.n ||
      amounts.k != group.amounts.k) {
    amounts.given &= ~kGivenSizes;
  }
  amounts.flops += group.amounts.flops;
  amounts.bytes += group.amounts.bytes;
  sum.problems += group.problems;
  sum.transposes = sum.transposes == group.transposes ? sum.transposes : 0;
}

}  // namespace

Costs costs_of(const Slot& slot, const Signature& signature, const Frame& frame, Call& call) {
  if (!signature.has_groups()) [[likely]] {
    return costs_of_alike(slot, call, slot.variant.routine->is_batched() ? call.given.batch : 1);
  }
  Costs sum{.invalid = call.invalid};
  sum.amounts.given = call.invalid == nullptr ? KERNTAP_GIVEN_FLOPS | KERNTAP_GIVEN_BYTES : 0;
  for (int64_t group = 0; group < call.given.groups && sum.invalid == nullptr; ++group) {
    signature.read_group(frame, static_cast<size_t>(group), call);
    if (call.given.batch == 0) {
      call.invalid = nullptr;  // An empty group does nothing, whatever its sizes are.
      continue;
    }
    const Costs costs = costs_of_alike(slot, call, call.given.batch);
    if (sum.problems == 0 || costs.invalid != nullptr) {
      sum = costs;
    } else {
      add_group(sum, costs);
    }
  }
  return sum;
}

uint64_t flops_per_element(const Variant& variant) {
  Problem problem(variant.is_complex(), false);
  variant.routine->describe({.n = 1}, problem);
  return problem.flops ? static_cast<uint64_t>(*problem.flops) : KERNTAP_UNKNOWN_FLOPS;
}

}  // namespace kerntap::blas
