// What could explain a change in the time of some launches: their device, code, resources and so
// on.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "hardware/setup.hpp"

namespace kerntap::tool {

/// In the order in which changes are listed.
enum class Aspect : uint8_t {
  kDevice,
  kLibrary,
  kRoutine,  ///< The name that the calls went by.
  kTypes,
  kBuild,
  kKernel,  ///< A kernel that computed a work.
  kRegisters,
  kGroupMemory,
  kThreadMemory,
  kGeometry,
};

/// The values that the launches had of each aspect. Only the first thousand are kept.
class Circumstances {
 public:
  struct Item {
    Aspect aspect;
    std::variant<std::string_view, uint64_t, Geometry> value;

    auto operator<=>(const Item&) const = default;
  };

  void add(const Setup& setup);
  void add(std::span<const Item> items);

  [[nodiscard]] std::span<const Item> all() const { return items_; }

  /// Sorted, and empty if no launch stated it.
  [[nodiscard]] std::span<const Item> of(Aspect aspect) const;

 private:
  void insert(const Item& item);

  std::vector<Item> items_;  ///< Sorted.
};

}  // namespace kerntap::tool
