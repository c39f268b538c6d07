#include "features/dumps/dump_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "features/dumps/dump_results.hpp"
#include "features/dumps/dump_text.hpp"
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
  std::string text = fmt::format("{}: {} at {}, {}, pass {}", literal(site.label),
                                 format::dump_type_name(site.type),
                                 source_text(site.file, site.line), origin_text(row), row.pass);
  text += site.kind != KERNTAP_DUMP_HOST ? ", " + block_text(row) : "";
  return text + (site.kind == KERNTAP_DUMP_TILE ? fmt::format(", thread {}", row.thread) : "");
}

/// Prints a title and a grid for each tile, and for each block's fragments.
class GridPrinter {
 public:
  GridPrinter(const DumpSet& set, const Style& style, bool hex, const Sink& write)
      : set_(set), style_(style), hex_(hex), write_(write) {}

  void print() const {
    const std::vector<HeldRow>& rows = set_.rows();
    for (auto next = rows.begin(); next != rows.end();) {
      const HeldRow& first = *next;
      const std::string title = title_text(first);
      write_(std::string(next == rows.begin() ? "" : "\n") +
             (is_markdown() ? markdown_text(title) + '\n' : plain_text(title)) + '\n');
      if (first.site->kind != KERNTAP_DUMP_FRAGMENT) {
        print_tile(*next++);
        continue;
      }
      const auto end = std::find_if(next, rows.end(), [&first](const HeldRow& row) {
        return row.site != first.site || row.origin != first.origin || row.pass != first.pass ||
               row.block != first.block;
      });
      print_fragments({next, end});
      next = end;
    }
  }

 private:
  [[nodiscard]] bool is_markdown() const { return style_.format == Format::kMarkdown; }

  void print_grid(Grid& grid) const {
    const std::string text = grid.take_text(style_.width);
    write_(is_markdown() ? markdown_block(text) : text);
  }

  void print_fragments(std::span<const HeldRow> rows) const {
    Grid grid("THREAD WARP LANE");
    for (const HeldRow& row : rows) {
      grid.add_row(fmt::format("{:>6} {:>4} {:>4}", row.thread, row.warp(), row.lane()));
      for (uint64_t index = 0; index < row.size; ++index) {
        grid.add_cell(index * row.site->stride, value_text(set_.value(row, index), hex_));
      }
    }
    print_grid(grid);
  }

  void print_tile(const HeldRow& tile) const {
    constexpr size_t kRowsInTable = 256;
    const DumpSite& site = *tile.site;
    const uint64_t length =
        site.row_length != 0 ? site.row_length : KERNTAP_DUMP_ROW_LENGTH(site.type);
    const size_t digits =
        std::max<size_t>(fmt::to_string(tile.size * site.stride / length).size(), 3);
    Grid grid(fmt::format("{:>{}}", "ROW", digits));
    for (uint64_t index = 0; index < tile.size; ++index) {
      const uint64_t element = index * site.stride;
      if (index == 0 || element % length < site.stride) {
        if (grid.rows() == kRowsInTable) {
          print_grid(grid);
          write_("\n");
        }
        grid.add_row(fmt::format("{:>{}}", element / length, digits));
      }
      grid.add_cell(element % length, value_text(set_.value(tile, index), hex_));
    }
    print_grid(grid);
  }

  const DumpSet& set_;
  const Style& style_;
  bool hex_;
  const Sink& write_;
};

ResultTable table_of_values(const DumpSet& set, bool hex) {
  auto for_each_value = [&set](const auto& visit) {
    for (const HeldRow& row : set.rows()) {
      for (uint64_t index = 0; index < row.size; ++index) {
        visit(DumpSpot{row, index * row.site->stride, set.value(row, index)});
      }
    }
  };
  return {spot_columns(hex, Format::kCsv), std::move(for_each_value), {.is_main = true}};
}

ResultTable table_of_calls(const DumpSet& set, bool hex) {
  const auto values = [&set, hex](const HeldRow& row) {
    List list;
    list.reserve(row.size);
    for (uint64_t index = 0; index < row.size; ++index) {
      list.push_back(value_of(set.value(row, index), hex));
    }
    return list;
  };
  const auto row_length = [](const HeldRow& row) {
    return row.site->row_length != 0 ? Value(row.site->row_length) : Value();
  };
  const ColumnList<HeldRow> columns = {
      {"stride", Unit::kCount, [](const HeldRow& row) { return row.site->stride; }},
      {"row_length", Unit::kCount, row_length},
      {"values", values}};
  return {place_columns() + columns, set.rows(), {.is_main = true}};
}

}  // namespace

void write_dump_values(const DumpSet& set, const Style& style, bool hex, const Sink& write) {
  if (is_for_people(style.format)) {
    GridPrinter(set, style, hex, write).print();
    return;
  }
  Document document;
  document.table(style.format == Format::kCsv ? table_of_values(set, hex)
                                              : table_of_calls(set, hex));
  write_document(document, style, write);
}

}  // namespace kerntap::tool
