#pragma once

#include <span>
#include <string>
#include <string_view>

#include "output/value.hpp"

namespace kerntap::tool {

/// Appends one cell. Null is an empty cell, and a list or record is its JSON. Text that a
/// spreadsheet would take for a formula gets a ' in front.
void append_csv_cell(std::string& out, const Value& value);

using Columns = std::span<const std::string_view>;

std::string csv_header(Columns columns);

/// Appends the record's fields that have a column, as a row. Null is an empty cell, and a list or
/// record is its JSON. Text that a spreadsheet would take for a formula gets a ' in front.
void append_csv_row(std::string& out, Columns columns, const Record& record);

/// A header with the keys of `blank`, and a row for each of the records.
std::string csv_table(const Record& blank, const List& records);

}  // namespace kerntap::tool
