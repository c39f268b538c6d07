// The columns of diff's results.
#pragma once

#include <string>
#include <string_view>

#include "features/diff/comparison.hpp"
#include "output/column.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

ColumnList<TotalChange> total_columns();

/// `kernel_time`, `transfer_time` and `wall_time`, for programs only.
ColumnList<ScopeChange> scope_columns();

/// People see no name and no shape in these, since those depend on the other rows of the table.
ColumnList<DiffRow> row_columns(Names names);

/// The verdict on one call, unless something else explains the change in the total better.
std::string_view row_verdict(const DiffRow& row);

/// "+20.8 ms".
std::string gain_text(const TotalChange& change);

/// As prose, what else than the time and the calls differs between a row's two sides.
std::string changes_text(const DiffRow& row);

}  // namespace kerntap::tool
