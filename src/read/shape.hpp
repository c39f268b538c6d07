// The size of the problem that a launch solves, by which the launches of one kernel are told apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "read/launch.hpp"

namespace kerntap::read {

/// The sizes that a mark states for a launch. If no mark does, the grid and block stand in.
struct Shape {
  std::optional<uint64_t> m;
  std::optional<uint64_t> n;
  std::optional<uint64_t> k;
  std::optional<uint64_t> batch;
  std::optional<uint64_t> transposes;
  std::string_view types;
  std::vector<uint64_t> grid;
  std::vector<uint64_t> block;

  static Shape of(const Launch& launch);

  [[nodiscard]] size_t hash() const;
  auto operator<=>(const Shape&) const = default;
};

}  // namespace kerntap::read
