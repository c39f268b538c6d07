// A launch's sizes and geometry, in printable words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "query/sums/shapes.hpp"

namespace kerntap::tool {

/// The letters of KERNTAP_FACT_TRANSPOSES, such as "NT". Empty if there are none.
std::string transposes_text(std::optional<uint64_t> transposes);

/// Extents such as "4096x2", or "auto" if there are none.
std::string extents_text(std::vector<uint64_t> extents, bool drop_ones = false);

/// The sizes without the geometry, such as "m=64 n=32 k=16 batch=8 NT f16".
std::string sizes_text(const Shape& shape);

/// The grid and the block, such as "4096 by 256". Empty if there is no grid.
std::string geometry_text(const std::vector<uint64_t>& grid, const std::vector<uint64_t>& block,
                          kerntap_backend backend);

/// The shape's geometry if it has one, and otherwise its sizes.
std::string shape_text(const Shape& shape, kerntap_backend backend);

}  // namespace kerntap::tool
