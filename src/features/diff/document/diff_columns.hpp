// The columns of diff's results.
#pragma once

#include <optional>
#include <string>

#include "features/diff/comparison.hpp"
#include "output/column.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

ColumnList<TotalChange> total_columns();

/// `kernel_time`, `transfer_time` and `wall_time`, for programs only.
ColumnList<ScopeChange> scope_columns();

/// `site`, `inner_site`, `op` and so on, for programs only.
ColumnList<RowOrigin> row_origin_keys();

/// The column of the operator, the line or the inner line, for people only.
ColumnList<RowOrigin> row_origin_column(Facet facet, const Style& style, TableHints hints);

/// People see no name and no shape in these, since those depend on the other rows of the table.
ColumnList<DiffRow> row_columns(Names names);

/// What explains the change in a row's total better than its verdict does, such as "more calls".
std::optional<std::string> other_cause(const DiffRow& row);

/// The change in the time with its sign, such as "+20.8 ms".
std::string gain_text(const TotalChange& change);

/// Lists, as prose, the circumstances that differ between the two sides of a row.
std::string changes_text(const DiffRow& row);

}  // namespace kerntap::tool
