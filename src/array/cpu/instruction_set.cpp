#include "array/cpu/instruction_set.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "kerntap/compute/error.hpp"

namespace kerntap::fusion {
namespace {

constexpr auto kInstructionSets = std::to_array<InstructionSet>({
    {"sse2", "x86-64", 16, 16, 'b'},
    {"avx2", "x86-64-v3", 32, 16, 'd'},
    {"avx512", "x86-64-v4", 64, 32, 'e'},
});

const InstructionSet* best_instruction_set() {
  if (!__builtin_cpu_supports("x86-64-v3")) {
    return kInstructionSets.data();
  }
  return &kInstructionSets[__builtin_cpu_supports("x86-64-v4") ? 2 : 1];
}

}  // namespace

const InstructionSet& choose_instruction_set() {
  const char* wanted = std::getenv("KERNTAP_CPU_ISA");
  if (wanted == nullptr || *wanted == '\0') {
    return *best_instruction_set();
  }
  const auto* named = std::ranges::find_if(kInstructionSets, [wanted](const InstructionSet& set) {
    return strcasecmp(set.name, wanted) == 0;
  });
  if (named == kInstructionSets.end()) {
    throw ComputeError(fmt::format("KERNTAP_CPU_ISA is {:?}; it takes sse2, avx2 or avx512",
                                   std::string_view(wanted)));
  }
  return *std::min(named, best_instruction_set());
}

}  // namespace kerntap::fusion
