#include "output/record_stream.hpp"

#include "output/json.hpp"

namespace kerntap::tool {

void RecordStream::begin(std::string& out) const {
  if (format_ == Format::kCsv) {
    out += csv_header(columns_);
  } else if (format_ == Format::kJson) {
    out += '[';
  }
}

void RecordStream::add(std::string& out, Record record) {
  if (format_ == Format::kCsv) {
    append_csv_row(out, columns_, record);
  } else if (format_ == Format::kJson) {
    out += empty_ ? "\n" : ",\n";
    append_json(out, std::move(record));
  } else {
    append_json(out, std::move(record));
    out += '\n';
  }
  empty_ = false;
}

void RecordStream::end(std::string& out) const {
  if (format_ == Format::kJson) {
    out += empty_ ? "]\n" : "\n]\n";
  }
}

std::string records_text(Format format, Columns csv_columns, std::vector<Record> records) {
  RecordStream stream(format, csv_columns);
  std::string out;
  stream.begin(out);
  for (Record& record : records) {
    stream.add(out, std::move(record));
  }
  stream.end(out);
  return out;
}

}  // namespace kerntap::tool
