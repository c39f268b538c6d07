#pragma once

#include <cstddef>

#include "analysis/summary.hpp"
#include "render/layout.hpp"
#include "render/style.hpp"

namespace kerntap::render {

/// The report's main table: its kernels, shapes, ranges, groups or imbalance, up to `max_rows` of
/// them.
Listing view_table(const analysis::Summary& summary, analysis::View view, const Style& style,
                   size_t max_rows);

}  // namespace kerntap::render
