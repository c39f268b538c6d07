#include "output/row_printer.hpp"

#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/shown_table.hpp"

namespace kerntap::tool {

RowFormatter::RowFormatter(Format format, AnyColumns columns)
    : format_(format), columns_(std::move(columns)) {
  std::erase_if(columns_, [format](const AnyColumn& column) {
    return format == Format::kMarkdown ? column.title.empty() : column.key.empty();
  });
  for (const AnyColumn& column : columns_) {
    append_json(json_keys_.emplace_back(), column.key);
    json_keys_.back() += ':';
  }
}

std::string RowFormatter::heading() const {
  std::string out;
  if (format_ == Format::kCsv) {
    for (const AnyColumn& column : columns_) {
      append_csv_cell(out, column.key);
      out += &column != &columns_.back() ? ',' : '\n';
    }
  } else if (format_ == Format::kMarkdown) {
    std::vector<const AnyColumn*> shown;
    shown.reserve(columns_.size());
    for (const AnyColumn& column : columns_) {
      shown.push_back(&column);
    }
    out = markdown_heading(shown);
  }
  return out;
}

void RowFormatter::append(std::string& out, const void* row) const {
  if (format_ == Format::kMarkdown) {
    std::vector<std::string> cells;
    cells.reserve(columns_.size());
    for (const AnyColumn& column : columns_) {
      cells.push_back(cell_of(column, row));
    }
    out += markdown_row(cells);
    out.pop_back();
  } else if (format_ == Format::kCsv) {
    for (const AnyColumn& column : columns_) {
      out.append(&column != columns_.data() ? 1 : 0, ',');
      if (!column.has_key || column.has_key(row)) {
        append_csv_cell(out, column.value(row));
      }
    }
  } else {
    out += '{';
    const size_t begin = out.size();
    for (size_t index = 0; index < columns_.size(); ++index) {
      if (const AnyColumn& column = columns_[index]; !column.has_key || column.has_key(row)) {
        out.append(out.size() > begin ? 1 : 0, ',').append(json_keys_[index]);
        append_json(out, column.value(row));
      }
    }
    out += '}';
  }
}

void RowSequence::begin(std::string& out, const RowFormatter& formatter) const {
  out += is_array_ ? "[" : formatter.heading();
}

void RowSequence::add(std::string& out, const RowFormatter& formatter, const void* row) {
  if (is_array_) {
    out += is_empty_ ? "\n" : ",\n";
  }
  formatter.append(out, row);
  if (!is_array_) {
    out += '\n';
  }
  is_empty_ = false;
}

void RowSequence::end(std::string& out) const {
  if (is_array_) {
    out += is_empty_ ? "]\n" : "\n]\n";
  }
}

}  // namespace kerntap::tool
