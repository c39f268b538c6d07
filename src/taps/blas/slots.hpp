// What each stub of the trampoline stands for. Only the thread that loads a library changes them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "taps/blas/routines/symbol_name.hpp"
#include "taps/blas/signature.hpp"
#include "taps/blas/trampoline.h"

namespace kerntap::blas {

/// A tapped library.
struct Library {
  using Getter = int (*)(int64_t descriptor, int attribute, void* value, size_t bytes,
                         size_t* written);

  [[nodiscard]] bool holds(uintptr_t address) const { return address >= begin && address < end; }

  std::string path;
  uintptr_t begin = 0;
  uintptr_t end = 0;
  bool conjugates = false;  ///< Whether it takes OpenBLAS's R, a conjugate without a transpose.
  int (*math_mode)(int64_t handle, int32_t* mode) = nullptr;  ///< cuBLAS's, or null.
  // cuBLASLt's, or null.
  Getter operation_attribute = nullptr;
  Getter layout_attribute = nullptr;
};

/// What is worked out at a routine's first call.
struct PreparedRoutine {
  Signature signature;
  uint32_t kernel = 0;
  uint32_t types = 0;              ///< The id of its KERNTAP_FACT_TYPES, or 0 if it states none.
  uint64_t flops_per_element = 0;  ///< Only for a routine whose calls are counted.
};

struct Slot {
  void* function = nullptr;          ///< The library's own.
  const Library* library = nullptr;  ///< Null while the slot is free.
  Variant variant;
  bool is_counted = false;  ///< Whether its calls are counted, and not recorded as launches.
  std::atomic<const PreparedRoutine*> prepared = nullptr;
};

inline constinit std::array<Slot, KERNTAP_STUB_COUNT> slots{};

}  // namespace kerntap::blas
