// Prints a label's values for people, in grids.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "features/dumps/dumps.hpp"

namespace kerntap::tool {
namespace {

/// Cells under numbered columns. Those that do not fit the terminal go on in another panel below.
class Grid {
 public:
  Grid(std::string corner, const Style& style, const Sink& write)
      : corner_(std::move(corner)), style_(style), write_(write) {}

  void add_row(std::string head) { heads_.push_back(std::move(head)); }

  void add_cell(uint64_t column, std::string text) {
    std::vector<std::string>& cells = columns_[column];
    cells.resize(heads_.size());
    cells.back() = std::move(text);
  }

  [[nodiscard]] size_t rows() const { return heads_.size(); }

  /// Prints the rows so far, and forgets them.
  void print() {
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
      if (lines.empty() || lines.front().size() + room > style_.width) {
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
    write_(style_.format == Format::kMarkdown ? markdown_block(out) : out);
  }

 private:
  std::string corner_;  ///< The title of the rows' heads.
  const Style& style_;
  const Sink& write_;
  std::vector<std::string> heads_;
  std::map<uint64_t, std::vector<std::string>> columns_;
};

std::string title_text(const HeldRow& row) {
  const DumpSite& site = *row.site;
  return fmt::format("{}: {} at {}, {}{}", literal(site.label), format::dump_type_name(site.type),
                     source_text(site.file, site.line), pass_text(row),
                     site.kind == KERNTAP_DUMP_TILE ? fmt::format(", thread {}", row.thread) : "");
}

void write_tile(const DumpSet& set, const HeldRow& tile, const Style& style, bool hex,
                const Sink& write) {
  constexpr size_t kRowsInTable = 256;
  const DumpSite& site = *tile.site;
  const uint64_t length =
      site.row_length != 0 ? site.row_length : KERNTAP_DUMP_ROW_LENGTH(site.type);
  const size_t digits =
      std::max<size_t>(fmt::to_string(tile.size * site.stride / length).size(), 3);
  Grid grid(fmt::format("{:>{}}", "ROW", digits), style, write);
  for (uint64_t index = 0; index < tile.size; ++index) {
    const uint64_t element = index * site.stride;
    if (index == 0 || element % length < site.stride) {
      if (grid.rows() == kRowsInTable) {
        grid.print();
        write("\n");
      }
      grid.add_row(fmt::format("{:>{}}", element / length, digits));
    }
    grid.add_cell(element % length, value_text(set.value(tile, index), hex));
  }
  grid.print();
}

bool are_in_one_grid(const HeldRow& a, const HeldRow& b) {
  return a.site == b.site && a.origin == b.origin && a.pass == b.pass && a.block == b.block;
}

}  // namespace

void write_dump_grids(const DumpSet& set, const Style& style, bool hex, const Sink& write) {
  const std::vector<HeldRow>& rows = set.rows();
  for (auto row = rows.begin(); row != rows.end();) {
    const HeldRow& first = *row;
    const std::string title = title_text(first);
    write(std::string(row == rows.begin() ? "" : "\n") +
          (style.format == Format::kMarkdown ? markdown_text(title) + '\n' : plain_text(title)) +
          '\n');
    if (first.site->kind != KERNTAP_DUMP_FRAGMENT) {
      write_tile(set, *row++, style, hex, write);
      continue;
    }
    Grid grid("THREAD WARP LANE", style, write);
    for (; row != rows.end() && are_in_one_grid(*row, first); ++row) {
      grid.add_row(fmt::format("{:>6} {:>4} {:>4}", row->thread, row->warp(), row->lane()));
      for (uint64_t index = 0; index < row->size; ++index) {
        grid.add_cell(index * row->site->stride, value_text(set.value(*row, index), hex));
      }
    }
    grid.print();
  }
}

}  // namespace kerntap::tool
