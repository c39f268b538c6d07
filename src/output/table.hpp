#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "output/text.hpp"

namespace kerntap::tool {

/// Aligned columns that fit a terminal. One column, the label, takes the room that the others
/// leave.
class Table {
 public:
  struct Column {
    std::string title;
    bool left_aligned = false;
    /// In a narrow terminal, columns with the highest rank go first. Rank 0 always stays.
    int drop_rank = 0;
  };

  /// `label` is the index of the label column.
  Table(std::vector<Column> columns, size_t label, size_t width);

  /// Takes printable cells.
  void add_row(std::vector<std::string> cells);

  /// Drops the columns that do not fit, and returns the room for labels.
  size_t fit();

  void set_label(size_t row, std::string label);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] std::span<const std::vector<std::string>> rows() const {
    return std::span(rows_).subspan(1);
  }

  /// With `whole_labels`, long labels run past the terminal's width instead of being cut.
  std::string render(bool whole_labels = false);

 private:
  [[nodiscard]] size_t width_of(size_t column) const;

  std::vector<Column> columns_;
  size_t label_;
  size_t width_;
  std::vector<std::vector<std::string>> rows_;  ///< The titles come first.
  std::vector<bool> dropped_;
};

}  // namespace kerntap::tool
