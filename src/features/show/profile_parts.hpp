// The table of setups in its old form, for the page. Delete this once the page has moved.
#pragma once

#include "features/show/show.hpp"
#include "output/layout.hpp"
#include "output/shown_table.hpp"

namespace kerntap::tool {

using Labelled = LabelledLines;

inline Listing setup_table(const Profile& profile, size_t width, KernelNames& names,
                           size_t member_columns) {
  const ResultTable rows = setup_table(profile, names, member_columns);
  const ShownTable shown(rows, width);
  std::vector<Table::Column> columns;
  for (const AnyColumn* column : shown.columns()) {
    columns.push_back({column->title, column->unit == Unit::kText});
  }
  Listing listing{Table(columns, columns.size() - 1, width),
                  profile.setups.size() - shown.row_count(), "`kerntap show --format csv`", "",
                  true};
  shown.for_each_row([&](auto cells) { listing.table.add_row({cells.begin(), cells.end()}); });
  return listing;
}

}  // namespace kerntap::tool
