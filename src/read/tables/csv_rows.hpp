// Splits the lines of a CSV file into cells, with libcsv.
#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::read {

class CsvRows {
 public:
  explicit CsvRows(char delimiter) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
    csv_set_blk_size(&parser_, size_t{1} << 16);
  }
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;
  ~CsvRows() { csv_free(&parser_); }

  /// Takes a line without its end. Returns false if the row goes on, inside quotes.
  bool add_line(std::string_view line) {
    if (is_whole_) {
      cells_.clear();
    }
    is_whole_ = false;
    for (const std::string_view text : {line, std::string_view("\n")}) {
      csv_parse(&parser_, text.data(), text.size(), add_cell, end_row, this);
    }
    return is_whole_;
  }

  [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }

 private:
  static void add_cell(void* bytes, size_t size, void* self) {
    static_cast<CsvRows*>(self)->cells_.emplace_back(
        std::string_view(static_cast<const char*>(bytes), size));
  }
  static void end_row(int /*terminator*/, void* self) {
    static_cast<CsvRows*>(self)->is_whole_ = true;
  }

  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool is_whole_ = true;
};

}  // namespace kerntap::read
