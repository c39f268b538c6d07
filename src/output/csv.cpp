#include "output/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "output/json.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

std::string cell_text(const Value& value) {
  std::string text;
  if (const auto* given = std::get_if<std::string>(&value.variant())) {
    text = printable(*given, "\n\t");
    const size_t first = text.find_first_not_of(" \n\t");
    if (first != std::string::npos &&
        std::string_view("=+-@").find(text[first]) != std::string::npos) {
      text.insert(0, 1, '\'');
    }
  } else if (!std::holds_alternative<std::monostate>(value.variant())) {
    append_json(text, value);
  }
  return text;
}

void append_cell(std::string& out, const std::string& text) {
  // Some spreadsheets also split at semicolons and tabs.
  if (text.find_first_of(",\"\n\t;") == std::string::npos) {
    out += text;
    return;
  }
  out += '"';
  for (const char letter : text) {
    out.append(letter == '"' ? 2 : 1, letter);
  }
  out += '"';
}

}  // namespace

void append_csv_cell(std::string& out, const Value& value) {
  if (value.number().has_value() && std::isfinite(value.number().value_or(0))) {
    append_json(out, value);
  } else if (!value.is_null()) {
    append_cell(out, cell_text(value));
  }
}

std::string csv_header(Columns columns) {
  return fmt::format("{}\n", fmt::join(columns, ","));
}

void append_csv_row(std::string& out, Columns columns, const Record& record) {
  for (const std::string_view& column : columns) {
    if (const auto field = std::ranges::find(record, column, &Field::key); field != record.end()) {
      append_cell(out, cell_text(field->value));
    }
    out += &column != &columns.back() ? ',' : '\n';
  }
}

std::string csv_table(const Record& blank, const List& records) {
  const std::vector<std::string_view> columns = keys_of(blank);
  std::string out = csv_header(columns);
  for (const Value& record : records) {
    append_csv_row(out, columns, std::get<Record>(record.variant()));
  }
  return out;
}

}  // namespace kerntap::tool
