// The flops and bytes of PyTorch's operators. Matrix products are not here, because cuBLAS's own
// calls state theirs.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "taps/pytorch/values.hpp"

namespace kerntap::pytorch {

/// How to work out one operator's costs. Its bytes are the least that it must move: it reads each
/// of its arguments once, and writes each of its results once.
struct CostRule {
  using Flops = std::optional<double> (*)(const Values& inputs, const Values& outputs);

  Flops flops = nullptr;
  bool is_in_place = false;
  bool reads_first =
      true;  ///< It is false if it only overwrites its first argument, as copy_ does.
  uint32_t written_lists =
      0;  ///< A bit for each list that it changes in place and does not return.

  /// Returns nothing for an operator whose costs do not follow from its tensors' sizes.
  static std::optional<CostRule> of(std::string_view name);

  [[nodiscard]] double bytes(const Values& inputs, const Values& outputs) const;
};

/// Whether the tensors are dense and on a GPU. A number may come as a tensor on the CPU.
bool has_costs(const Values& inputs);

}  // namespace kerntap::pytorch
