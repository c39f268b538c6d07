// What could explain a change in the time of some launches, such as their device, code or geometry.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "hardware/setup.hpp"

namespace kerntap::tool {

/// The kinds of circumstance, in the order in which their changes are listed.
enum class Aspect : uint8_t {
  kDevice,
  kLibrary,
  kRoutine,  ///< The name of the work or, outside a work, of the kernel.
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

  /// The sorted values of one aspect. There are none if no launch stated it.
  [[nodiscard]] std::span<const Item> of(Aspect aspect) const;

 private:
  void insert(const Item& item);

  std::vector<Item> items_;  ///< Sorted.
};

}  // namespace kerntap::tool
