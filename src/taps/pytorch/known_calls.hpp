// What the name of a call says about it. A training step makes thousands of calls, so each thread
// works that out once for each name, and then finds it by the name's address.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>

#include "taps/pytorch/costs.hpp"

namespace kerntap::pytorch {

struct KnownCall {
  std::string name;
  uint64_t hash = 0;  ///< Of its name.
  bool is_operator = false;
  bool is_view = false;  ///< Such an operator launches nothing, so its tensors are not read.
  std::optional<CostRule> costs;
  uint32_t work = 0;  ///< Its kernel id as a device work, once it has been one.
};

class KnownCalls {
 public:
  /// The result lasts as long as this object.
  KnownCall& named(const char* name) {
    KnownCall*& recent = recent_[(reinterpret_cast<uintptr_t>(name) / 16) % recent_.size()];
    if (recent == nullptr || std::strcmp(recent->name.c_str(), name) != 0) {
      recent = &look_up(name);
    }
    return *recent;
  }

 private:
  KnownCall& look_up(std::string_view name);

  std::array<KnownCall*, 1021> recent_{};
  std::map<std::string, KnownCall, std::less<>> operators_;
  KnownCall no_operator_;
};

}  // namespace kerntap::pytorch
