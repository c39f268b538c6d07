// Chooses the vector instructions that the CPU's generated code may use.
#pragma once

#include <cstddef>

namespace kerntap::fusion {

struct InstructionSet {
  const char* name;
  const char* llvm_cpu;
  size_t vector_bytes;
  size_t registers;
  char vector_abi;  ///< Its letter in the names of libmvec.
};

/// The best that the processor has, or the lesser one that KERNTAP_CPU_ISA names.
const InstructionSet& choose_instruction_set();

}  // namespace kerntap::fusion
