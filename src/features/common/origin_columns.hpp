// How results name the lines and operators that launches come from. See query/origin.hpp.
#pragma once

#include <string>

#include "output/column.hpp"
#include "output/style.hpp"
#include "query/sums/origins.hpp"

namespace kerntap::tool {

inline constexpr const char* kOthersNote =
    "A name with +N is the main one of its row, which also has N others.";

/// The most columns that a name beside a row's label may take: one of so many parts of a line.
size_t room_for_name(const Style& style, size_t parts);

/// `file`, `line` and `function`, or null.
Value site_value(const read::Site* site);

/// A site's printable place in at most `width` columns. It loses its outer folders first.
std::string place_text(const read::Site& site, size_t width);

/// The origin's line or operator in at most `width` columns, with "+3" if there are three others.
std::string facet_cell(const MainOrigin& main, Facet facet, size_t width);

/// The column OPERATOR, LINE or INNER LINE, for people only. It takes a fixed share of the style's
/// width at most, and is left out if it says nothing of any row.
Column<MainOrigin> facet_column(Facet facet, const Style& style, TableHints hints = {});

/// For programs: `site`, `inner_site` and `op`, and how well the first and the last stand for the
/// row.
ColumnList<MainOrigin> main_origin_keys();

/// The columns of a table whose rows are the lines, the inner lines or the operators. The facet's
/// own column is the label.
ColumnList<OriginRow> origin_row_columns(Facet facet, const Style& style);

/// The function that holds a row's line, for people only.
Column<OriginRow> function_column(Facet facet, const Style& style, TableHints hints);

/// The key of such a table in JSON: "lines", "inner_lines" or "ops".
std::string_view origin_table_key(Facet facet);

/// For example, "train.py:42 (aten::linear)". It is printable, and empty if neither is known.
std::string origin_phrase(const Origin& origin);

}  // namespace kerntap::tool
