// A C++ callable as a kernel of the CPU.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <functional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "kerntap/compute/argument.hpp"

#pragma GCC visibility push(default)
namespace kerntap {

/// The box of indices that one call covers. A loop over it is a loop over `x`.
struct IndexRange {
  using Axis = std::ranges::iota_view<std::size_t, std::size_t>;

  [[nodiscard]] auto begin() const { return x.begin(); }
  [[nodiscard]] auto end() const { return x.end(); }

  Axis x;
  Axis y;
  Axis z;
  std::span<std::byte> shared;  ///< The launch's `shared_bytes`, this call's alone, aligned to 64.
};

namespace compute {

struct Callable {
  std::vector<Parameter> parameters;
  std::function<void(const IndexRange&, const Argument*)> call;
};

template <typename T>
struct Passing {
  static Parameter parameter() {
    if constexpr (std::is_pointer_v<T>) {
      return {Parameter::Kind::kPointer, scalar_of<std::remove_cv_t<std::remove_pointer_t<T>>>(),
              sizeof(void*)};
    } else {
      return {Parameter::Kind::kValue, scalar_of<T>(), sizeof(T)};
    }
  }

  static T take(const Argument& argument) {
    std::array<std::byte, sizeof(std::array<T, 1>)> bytes{};
    std::memcpy(bytes.data(), argument.data, bytes.size());
    return std::bit_cast<T>(bytes);
  }
};

template <typename T>
struct Passing<std::span<T>> {
  static Parameter parameter() {
    return {Parameter::Kind::kSpan, scalar_of<std::remove_cv_t<T>>(), sizeof(void*)};
  }

  static std::span<T> take(const Argument& argument) {
    return {Passing<T*>::take(argument), argument.buffer_bytes / sizeof(T)};
  }
};

/// The second parameter only spells out the first one's signature.
template <typename Body, typename Range, typename... Parameters>
Callable callable_of(Body body,
                     std::type_identity<std::function<void(Range, Parameters...)>> /*signature*/) {
  auto call = [kept = std::move(body)](const IndexRange& range, const Argument* arguments) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      kept(range, Passing<std::remove_cvref_t<Parameters>>::take(arguments[Index])...);
    }(std::index_sequence_for<Parameters...>());
  };
  return {{Passing<std::remove_cvref_t<Parameters>>::parameter()...}, std::move(call)};
}

}  // namespace compute

}  // namespace kerntap
#pragma GCC visibility pop
