#include "output/row_printer.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <numeric>

#include "output/json.hpp"
#include "output/shown_table.hpp"
#include "output/text.hpp"

namespace kerntap::tool {

namespace {

void append_quoted_if_needed(std::string& out, const std::string& text) {
  // Some spreadsheets also split at semicolons and tabs.
  if (text.find_first_of(",\"\n\t;") != std::string::npos) {
    out += '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
  } else {
    out += text;
  }
}

/// Null is an empty cell, and a list or record is its JSON. Text that a spreadsheet would take for
/// a formula gets a ' in front.
void append_csv_cell(std::string& out, const Value& value) {
  if (const auto* given = std::get_if<std::string>(&value.variant())) {
    const std::string text = printable(*given, "\n\t");
    const bool is_formula = text.find_first_of("=+-@") != std::string::npos &&
                            text.find_first_of("=+-@") == text.find_first_not_of(" \n\t");
    append_quoted_if_needed(out, is_formula ? '\'' + text : text);
  } else if (const std::optional<double> number = value.number();
             number && std::isfinite(*number)) {
    append_json(out, value);
  } else if (!value.is_null()) {
    append_quoted_if_needed(out, json_text(value));
  }
}

}  // namespace

RowFormatter::RowFormatter(Format format, AnyColumns columns)
    : format_(format), columns_(std::move(columns)) {
  std::erase_if(columns_, [format](const AnyColumn& column) {
    return format == Format::kMarkdown ? column.title.empty() : column.key.empty();
  });
  for (const AnyColumn& column : columns_) {
    json_keys_.push_back(json_text(column.key) + ':');
  }
  memories_.resize(columns_.size());
}

void RowFormatter::remember(std::string_view key, uint64_t (*fingerprint)(const void* row)) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (columns_[index].key == key) {
      memories_[index].fingerprint = fingerprint;
    }
  }
}

void RowFormatter::append_value(std::string& out, size_t index, const void* row) const {
  constexpr size_t kMostRememberedBytes = size_t{32} << 20;
  const auto append_to = [&](std::string& text) {
    const Value value = columns_[index].value(row);
    format_ == Format::kCsv ? append_csv_cell(text, value) : append_json(text, value);
  };
  Memory& memory = memories_[index];
  if (memory.fingerprint == nullptr) {
    append_to(out);
    return;
  }
  if (memory.bytes > kMostRememberedBytes) {
    memory = {.fingerprint = memory.fingerprint};
  }
  const auto [entry, is_new] = memory.texts.try_emplace(memory.fingerprint(row));
  if (is_new) {
    append_to(entry->second);
    memory.bytes += entry->second.capacity() + sizeof *entry;
  }
  out += entry->second;
}

std::string RowFormatter::heading() const {
  std::string out;
  if (format_ == Format::kCsv) {
    for (const AnyColumn& column : columns_) {
      append_csv_cell(out, column.key);
      out += &column != &columns_.back() ? ',' : '\n';
    }
  } else if (format_ == Format::kMarkdown) {
    std::vector<const AnyColumn*> shown(columns_.size());
    std::iota(shown.begin(), shown.end(), columns_.data());
    out = markdown_heading(shown);
  }
  return out;
}

void RowFormatter::append(std::string& out, const void* row) const {
  if (format_ == Format::kMarkdown) {
    out += '|';
    for (const AnyColumn& column : columns_) {
      out += markdown_cell(cell_of(column, row));
    }
  } else if (format_ == Format::kCsv) {
    for (const AnyColumn& column : columns_) {
      out.append(&column != columns_.data() ? 1 : 0, ',');
      if (!column.has_key || column.has_key(row)) {
        append_value(out, static_cast<size_t>(&column - columns_.data()), row);
      }
    }
  } else {
    out += '{';
    const size_t begin = out.size();
    for (size_t index = 0; index < columns_.size(); ++index) {
      if (const AnyColumn& column = columns_[index]; !column.has_key || column.has_key(row)) {
        out.append(out.size() > begin ? 1 : 0, ',').append(json_keys_[index]);
        append_value(out, index, row);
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
