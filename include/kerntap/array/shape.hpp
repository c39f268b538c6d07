#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <ranges>
#include <string>

#pragma GCC visibility push(default)
namespace kerntap {

/// A number for each axis, in any integer type: `{rows, columns}`. The last axis is contiguous.
class Shape {
 public:
  static constexpr std::size_t kMaxRank = 8;

  Shape() = default;

  // NOLINTBEGIN(google-explicit-constructor): it is written as plain numbers.
  template <std::integral... Integers>
    requires(sizeof...(Integers) >= 1 && sizeof...(Integers) <= kMaxRank)
  Shape(Integers... sizes) : sizes_{static_cast<std::int64_t>(sizes)...}, rank_(sizeof...(sizes)) {}

  template <std::ranges::input_range Sizes>
    requires(!std::same_as<Sizes, Shape> && std::integral<std::ranges::range_value_t<Sizes>>)
  Shape(const Sizes& sizes) {
    for (const auto size : sizes) {
      push_back(static_cast<std::int64_t>(size));
    }
  }
  // NOLINTEND(google-explicit-constructor)

  /// How many axes it has.
  [[nodiscard]] std::size_t size() const { return rank_; }
  [[nodiscard]] bool empty() const { return rank_ == 0; }
  [[nodiscard]] const std::int64_t* begin() const { return sizes_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return sizes_.data() + rank_; }
  std::int64_t operator[](std::size_t axis) const { return sizes_[axis]; }
  std::int64_t& operator[](std::size_t axis) { return sizes_[axis]; }

  /// Throws past kMaxRank.
  void push_back(std::int64_t size);

  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::mismatch(begin(), end(), other.begin()).first == end();
  }

 private:
  std::array<std::int64_t, kMaxRank> sizes_{};
  std::size_t rank_ = 0;
};

/// As NumPy writes it: `(2, 3)`.
std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// Python's `start:stop:step`. What is left out has Python's default, so `{}` is a whole axis.
struct Slice {
  // NOLINTBEGIN(readability-redundant-member-init): no warning for the members that a user omits.
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::optional<std::int64_t> step{};
  // NOLINTEND(readability-redundant-member-init)
};

}  // namespace kerntap
#pragma GCC visibility pop
