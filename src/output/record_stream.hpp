#pragma once

#include <string>
#include <vector>

#include "output/csv.hpp"
#include "output/style.hpp"
#include "output/value.hpp"

namespace kerntap::tool {

/// Prints records one at a time, as CSV rows, JSON lines or the items of a JSON array.
class RecordStream {
 public:
  RecordStream(Format format, Columns csv_columns) : format_(format), columns_(csv_columns) {}

  void begin(std::string& out) const;
  void add(std::string& out, Record record);
  void end(std::string& out) const;

 private:
  Format format_;
  Columns columns_;
  bool empty_ = true;
};

/// All of them at once.
std::string records_text(Format format, Columns csv_columns, std::vector<Record> records);

}  // namespace kerntap::tool
