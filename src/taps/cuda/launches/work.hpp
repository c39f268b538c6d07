// The description of one launch, from which the tap writes its record.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "probes/capture/chooser.hpp"
#include "probes/probe.hpp"
#include "taps/common/fact_list.hpp"
#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// Where a kernel's parameter lies in its block of parameters.
struct ParameterSlot {
  size_t offset = 0;
  size_t size = 0;
};

/// A launch's arguments, in the caller's memory: a pointer to each, or else one packed block.
struct Arguments {
  std::span<const ParameterSlot> slots;
  void** pointers = nullptr;
  std::span<const char> packed;

  /// Null if the caller did not give it.
  [[nodiscard]] const void* bytes(size_t index) const {
    if (pointers != nullptr) {
      return pointers[index];
    }
    const auto [offset, size] = slots[index];
    return offset + size <= packed.size() ? packed.data() + offset : nullptr;
  }

  [[nodiscard]] kerntap_arg operator[](size_t index) const {
    const void* value = bytes(index);
    return {.form = value != nullptr ? KERNTAP_ARG_VALUE : KERNTAP_ARG_UNSET,
            .size = slots[index].size,
            .bytes = value};
  }
};

/// A kernel launch, copy or fill, as a driver call or a graph's node describes it.
struct Work {
  uint32_t kernel = 0;
  /// Set for a kernel. It outlives the Work.
  const std::string* symbol = nullptr;
  const void* function = nullptr;                 ///< The kernel's CUfunction or CUkernel.
  probes::Candidate* candidate = nullptr;         ///< Null unless the kernel may be captured.
  std::span<const CUlaunchAttribute> attributes;  ///< They are in the caller's memory.
  /// Whether CUPTI's record will have to supply the kernel's geometry or resources.
  bool incomplete = false;
  bool empty = false;      ///< A copy or fill of no bytes.
  uint64_t dump_port = 0;  ///< As in probes::Launch.
  taps::FactList facts;
  Arguments arguments;

  /// Writes a launch of this work, with `all_facts` in place of its own.
  [[nodiscard]] uint64_t write(const taps::FactList& all_facts, int64_t host_ns,
                               std::span<const uint64_t> deps) const;

  [[nodiscard]] probes::LaunchDetails details() const;
};

}  // namespace kerntap::cuda
