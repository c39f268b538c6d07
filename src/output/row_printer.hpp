// Prints rows one at a time, for results that are too long to hold or that are still growing.
// A table for a terminal cannot be printed this way, since its widths depend on all of its rows.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "output/column.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

/// A row's text in one format, for columns of any row type.
class RowFormatter {
 public:
  /// In CSV and Markdown a row is a line of cells. In any other format it is a JSON object.
  RowFormatter(Format format, AnyColumns columns);

  /// The header of CSV or Markdown. Empty for JSON.
  [[nodiscard]] std::string heading() const;

  /// Says that rows with equal fingerprints have the same value for a key, so that a long value is
  /// worked out only once. From then on, only one thread at a time may append rows.
  void remember(std::string_view key, uint64_t (*fingerprint)(const void* row));

  /// Appends the row, without a newline.
  void append(std::string& out, const void* row) const;

 private:
  struct Memory {
    uint64_t (*fingerprint)(const void* row) = nullptr;  ///< Null if the column has no memory.
    std::unordered_map<uint64_t, std::string> texts;
    size_t bytes = 0;
  };

  void append_value(std::string& out, size_t index, const void* row) const;

  Format format_;
  AnyColumns columns_;                    ///< Only those that the format has.
  std::vector<std::string> json_keys_;    ///< Quoted, and with the colon.
  mutable std::vector<Memory> memories_;  ///< One for each column.
};

/// What goes before, between and after rows: a header, newlines, or the brackets of a JSON array.
class RowSequence {
 public:
  explicit RowSequence(Format format) : is_array_(format == Format::kJson) {}

  void begin(std::string& out, const RowFormatter& formatter) const;
  void add(std::string& out, const RowFormatter& formatter, const void* row);
  void end(std::string& out) const;

 private:
  bool is_array_;
  bool is_empty_ = true;
};

}  // namespace kerntap::tool
