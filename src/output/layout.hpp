#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "output/table.hpp"
#include "output/units.hpp"

namespace kerntap::tool {

/// The first rows of a list.
struct Listing {
  Table table;
  size_t left_out = 0;
  std::string_view lister = "`kerntap report`";  ///< What shows them all.
  std::string_view note;                         ///< What explains some of its cells.
  bool whole_labels = false;

  /// Empty if there is no note, and no row is left out.
  [[nodiscard]] std::string footer(size_t rows_left_out) const {
    return rows_left_out == 0
               ? std::string(note)
               : fmt::format("… and {} more; {} lists them all{}{}", count_text(rows_left_out),
                             lister, note.empty() ? "" : ". ", note);
  }

  std::string text(size_t width) {
    const std::string below = footer(left_out);
    return table.render(whole_labels) + (below.empty() ? "" : wrap(below, width));
  }
};

/// A table made column by column, with its labels last so that long ones leave the numbers in line.
template <typename Row>
class Layout {
 public:
  Layout(const std::vector<Row>& rows, size_t max_rows)
      : rows_(std::span(rows).first(std::min(max_rows, rows.size()))),
        left_out_(rows.size() - rows_.size()),
        cells_(rows_.size()) {}

  [[nodiscard]] std::span<const Row> rows() const { return rows_; }

  void add(const Table::Column& column, const std::function<std::string(const Row&)>& cell) {
    columns_.push_back(column);
    for (size_t index = 0; index < rows_.size(); ++index) {
      cells_[index].push_back(cell(rows_[index]));
    }
  }

  /// Adds it only if some row has something else there than `usual`.
  void add_unless_all(const std::string& usual, const Table::Column& column,
                      const std::function<std::string(const Row&)>& cell) {
    if (std::ranges::any_of(rows_, [&](const Row& row) { return cell(row) != usual; })) {
      add(column, cell);
    }
  }

  void set_note(std::string_view note) { note_ = note; }

  /// The last column is the label.
  Table table(size_t width) {
    Table table(columns_, columns_.size() - 1, width);
    for (std::vector<std::string>& cells : cells_) {
      table.add_row(std::move(cells));
    }
    return table;
  }

  Listing listing(size_t width, std::string_view lister) {
    return {table(width), left_out_, lister, note_};
  }

 private:
  std::span<const Row> rows_;
  size_t left_out_;
  std::string_view note_;
  std::vector<Table::Column> columns_;
  std::vector<std::vector<std::string>> cells_;
};

}  // namespace kerntap::tool
