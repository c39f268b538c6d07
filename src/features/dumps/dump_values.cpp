#include "features/dumps/dump_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "features/dumps/dump_results.hpp"
#include "features/dumps/dump_text.hpp"
#include "output/record_stream.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

/// Cells under numbered columns. Those that do not fit the terminal go on in another panel below.
class Grid {
 public:
  explicit Grid(std::string corner) : corner_(std::move(corner)) {}

  void add_row(std::string head) { heads_.push_back(std::move(head)); }

  void add_cell(uint64_t column, std::string text) {
    std::vector<std::string>& cells = columns_[column];
    cells.resize(heads_.size());
    cells.back() = std::move(text);
  }

  [[nodiscard]] size_t rows() const { return heads_.size(); }

  /// Empties it.
  std::string take_text(size_t width) {
    std::string out;
    std::vector<std::string> lines;
    const auto end_panel = [&] {
      for (const std::string& line : lines) {
        out.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
      }
      lines.clear();
    };
    for (auto& [column, cells] : columns_) {
      cells.resize(heads_.size());
      cells.insert(cells.begin(), fmt::format("[{}]", column));
      const size_t room = 2 + std::ranges::max(cells, {}, &std::string::size).size();
      if (lines.empty() || lines.front().size() + room > width) {
        end_panel();
        out += out.empty() ? "" : "\n";
        lines.push_back(corner_);
        lines.insert(lines.end(), heads_.begin(), heads_.end());
      }
      for (size_t line = 0; line < lines.size(); ++line) {
        lines[line] += fmt::format("{:>{}}", cells[line], room);
      }
    }
    end_panel();
    heads_.clear();
    columns_.clear();
    return out;
  }

 private:
  std::string corner_;
  std::vector<std::string> heads_;
  std::map<uint64_t, std::vector<std::string>> columns_;
};

std::string title_text(const HeldRow& row) {
  const DumpSite& site = *row.site;
  std::string text = fmt::format("{}: {} at {}, {}, pass {}", printable(site.label),
                                 format::dump_type_name(site.type),
                                 source_text(site.file, site.line), origin_text(row), row.pass);
  text += site.kind != KERNTAP_DUMP_HOST ? ", " + block_text(row) : "";
  return text + (site.kind == KERNTAP_DUMP_TILE ? fmt::format(", thread {}\n", row.thread) : "\n");
}

void write_fragments(std::span<const HeldRow> rows, size_t width, bool hex, const Write& write) {
  Grid grid("THREAD WARP LANE");
  for (const HeldRow& row : rows) {
    grid.add_row(fmt::format("{:>6} {:>4} {:>4}", row.thread, row.warp(), row.lane()));
    for (size_t index = 0; index < row.size(); ++index) {
      grid.add_cell(index * row.site->stride, value_text(row[index], hex));
    }
  }
  write(grid.take_text(width));
}

void write_tile(const HeldRow& tile, size_t width, bool hex, const Write& write) {
  constexpr size_t kRowsInTable = 256;
  const DumpSite& site = *tile.site;
  const uint64_t length =
      site.row_length != 0 ? site.row_length : KERNTAP_DUMP_ROW_LENGTH(site.type);
  const size_t digits =
      std::max<size_t>(fmt::to_string(tile.size() * site.stride / length).size(), 3);
  Grid grid(fmt::format("{:>{}}", "ROW", digits));
  for (size_t index = 0; index < tile.size(); ++index) {
    const uint64_t element = index * site.stride;
    if (index == 0 || element % length < site.stride) {
      if (grid.rows() == kRowsInTable) {
        write(grid.take_text(width) + '\n');
      }
      grid.add_row(fmt::format("{:>{}}", element / length, digits));
    }
    grid.add_cell(element % length, value_text(tile[index], hex));
  }
  write(grid.take_text(width));
}

void write_tables(std::span<const HeldRow> rows, size_t width, bool hex, const Write& write) {
  for (auto next = rows.begin(); next != rows.end();) {
    const HeldRow& first = *next;
    write((next == rows.begin() ? "" : "\n") + title_text(first));
    if (first.site->kind != KERNTAP_DUMP_FRAGMENT) {
      write_tile(*next++, width, hex, write);
      continue;
    }
    const auto end = std::find_if(next, rows.end(), [&first](const HeldRow& row) {
      return row.site != first.site || row.origin != first.origin || row.pass != first.pass ||
             row.block != first.block;
    });
    write_fragments({next, end}, width, hex, write);
    next = end;
  }
}

void write_records(std::span<const HeldRow> rows, Format format, bool hex, const Write& write) {
  RecordStream records(format, spot_columns());
  std::string out;
  records.begin(out);
  for (const HeldRow& row : rows) {
    List values;
    for (size_t index = 0; index < row.size(); ++index) {
      if (format == Format::kCsv) {
        records.add(out, spot_record({row, index * row.site->stride, row[index]}, hex));
        write(std::exchange(out, {}));
      } else {
        values.push_back(value_of(row[index], hex));
      }
    }
    if (format != Format::kCsv) {
      Record record = row_record(row);
      record.push_back({"stride", row.site->stride});
      record.push_back(
          {"row_length", row.site->row_length != 0 ? Value(row.site->row_length) : Value()});
      record.push_back({"values", std::move(values)});
      records.add(out, std::move(record));
      write(std::exchange(out, {}));
    }
  }
  records.end(out);
  write(out);
}

}  // namespace

void write_dump_values(const DumpSet& set, const Style& style, bool hex, const Write& write) {
  if (style.format == Format::kTable) {
    write_tables(set.rows(), style.width, hex, write);
  } else {
    write_records(set.rows(), style.format, hex, write);
  }
}

}  // namespace kerntap::tool
