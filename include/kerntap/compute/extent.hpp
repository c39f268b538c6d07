// Sizes, in whatever integer type the caller has them.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>

#include "kerntap/compute/error.hpp"

#pragma GCC visibility push(default)
namespace kerntap {

// NOLINTBEGIN(google-explicit-constructor): these are written as plain numbers.

/// A count, from any integer that is not negative.
struct Size {
  constexpr Size() = default;

  template <std::integral Integer>
  constexpr Size(Integer number) : value(static_cast<std::size_t>(number)) {
    if constexpr (std::is_signed_v<Integer>) {
      if (number < 0) {
        throw ComputeError("a size cannot be negative, and this one is " + std::to_string(number));
      }
    }
  }

  std::size_t value = 0;
};

/// One to three sizes: `{n}`, `{width, height}`. With none, it is left out.
struct Extent {
  constexpr Extent() = default;

  template <std::integral... Integers>
    requires(sizeof...(Integers) >= 1 && sizeof...(Integers) <= 3)
  constexpr Extent(Integers... given) : dimensions(sizeof...(Integers)) {
    std::size_t axis = 0;
    ((sizes[axis++] = Size(given).value), ...);
  }

  bool operator==(const Extent& other) const { return sizes == other.sizes; }

  std::array<std::size_t, 3> sizes = {1, 1, 1};
  unsigned dimensions = 0;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace kerntap
#pragma GCC visibility pop
