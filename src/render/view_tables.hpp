#pragma once

#include <cstddef>
#include <string>

#include "analysis/summary.hpp"
#include "render/style.hpp"

namespace kerntap::render {

/// The report's main table: its kernels, shapes, ranges, groups or imbalance, up to `max_rows` of
/// them.
std::string view_table(const analysis::Summary& summary, const Style& style, size_t max_rows);

}  // namespace kerntap::render
