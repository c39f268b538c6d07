// A table as people see it, in a terminal, in Markdown or on the page.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "output/result_table.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

/// A value as people see it, in printable text.
std::string text_in_unit(const Value& value, Unit unit);

/// The cell that people see for a row, as prose.
std::string cell_of(const AnyColumn& column, const void* row);

/// The first two lines of a table in Markdown, and one cell of a row with the bar after it.
std::string markdown_heading(std::span<const AnyColumn* const> columns);
std::string markdown_cell(std::string_view prose);

/// Decides which of a table's columns are worth showing and fit the width. It measures the rows in
/// one pass and prints them in another, so it never holds their cells. The table must outlive it.
class ShownTable {
 public:
  /// `format` is kMarkdown, or else the table is for a terminal of that width.
  ShownTable(const ResultTable& table, size_t width, Format format = Format::kTable);

  /// The columns that remain, in the order in which they are shown.
  [[nodiscard]] std::span<const AnyColumn* const> columns() const { return columns_; }
  [[nodiscard]] size_t row_count() const { return row_count_; }
  [[nodiscard]] size_t label_room() const { return label_room_; }

  /// Visits each shown row's cells. They are plain text for a terminal, and prose for Markdown.
  void for_each_row(const std::function<void(std::span<const std::string>)>& visit) const;

  /// The prose below the table: how many rows are left out, and the columns' notes. A caller that
  /// cuts the rows further says how many more it left out.
  [[nodiscard]] std::string footer(size_t more_left_out = 0) const;

  /// Writes the titles, the rows and the footer.
  void write(const Sink& sink) const;

 private:
  void visit_shown_rows(const ResultTable::Visit& visit) const;
  void measure();
  void fit();
  [[nodiscard]] std::string label_of(const void* row) const;
  void write_aligned(const Sink& sink) const;

  const ResultTable& table_;
  size_t width_;
  bool is_markdown_;
  std::vector<const AnyColumn*> columns_;
  /// The width of each of `columns_`. The label's is the one that it has before it is cut.
  std::vector<size_t> widths_;
  const AnyColumn* label_ = nullptr;
  size_t label_room_ = 0;
  size_t row_count_ = 0;
  size_t left_out_ = 0;
  std::vector<std::string_view> notes_;
};

}  // namespace kerntap::tool
