#pragma once

#include <cstddef>

#include "features/report/summary.hpp"
#include "output/layout.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

/// The report's main table: its kernels, shapes, ranges, groups or imbalance, up to `max_rows` of
/// them.
Listing view_table(const Summary& summary, View view, const Style& style, size_t max_rows);

}  // namespace kerntap::tool
