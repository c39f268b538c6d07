#include "output/table.hpp"

#include <algorithm>

namespace kerntap::tool {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kWantedLabelWidth = 28;
constexpr size_t kLeastLabelWidth = 8;

}  // namespace

Table::Table(std::vector<Column> columns, size_t label, size_t width)
    : columns_(std::move(columns)),
      label_(label),
      width_(width),
      rows_(1),
      dropped_(columns_.size()) {
  for (const Column& column : columns_) {
    rows_[0].push_back(column.title);
  }
}

void Table::add_row(std::vector<std::string> cells) {
  rows_.push_back(std::move(cells));
}

void Table::set_label(size_t row, std::string label) {
  rows_[row + 1][label_] = std::move(label);
}

size_t Table::width_of(size_t column) const {
  size_t width = 0;
  for (const auto& row : rows_) {
    width = std::max(width, display_width(row[column]));
  }
  return width;
}

size_t Table::fit() {
  const size_t wanted = std::min(width_of(label_), kWantedLabelWidth);
  while (true) {
    size_t taken = 0;
    size_t weakest = label_;
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (column != label_ && !dropped_[column]) {
        taken += width_of(column) + kGap;
        weakest = columns_[column].drop_rank > columns_[weakest].drop_rank ? column : weakest;
      }
    }
    if (taken + wanted <= width_ || weakest == label_) {
      return std::max(width_ - std::min(width_, taken), kLeastLabelWidth);
    }
    dropped_[weakest] = true;
  }
}

std::string Table::render(bool whole_labels) {
  const size_t room = fit();
  if (!whole_labels) {
    for (auto& row : rows_) {
      row[label_] = elide(row[label_], room);
    }
  }
  std::vector<size_t> widths;
  for (size_t column = 0; column < columns_.size(); ++column) {
    widths.push_back(width_of(column));
  }
  std::string out;
  for (const auto& row : rows_) {
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (!dropped_[column]) {
        const std::string padding(widths[column] - display_width(row[column]), ' ');
        out += columns_[column].left_aligned ? row[column] + padding : padding + row[column];
        out.append(kGap, ' ');
      }
    }
    out.resize(out.find_last_not_of(' ') + 1);
    out += '\n';
  }
  return out;
}

}  // namespace kerntap::tool
