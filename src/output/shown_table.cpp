#include "output/shown_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <cmath>

#include "output/json.hpp"
#include "output/prose.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kWantedLabelWidth = 28;
constexpr size_t kLeastLabelWidth = 8;
constexpr size_t kMarkdownLabelWidth = 80;

/// A number of any type as the whole number that is nearest to it.
template <typename Whole>
Whole rounded(const Value& value, double number) {
  if (const auto* exact = std::get_if<Whole>(&value.variant())) {
    return *exact;
  }
  return static_cast<Whole>(
      std::round(std::clamp(number, std::is_signed_v<Whole> ? -9e18 : 0, 9e18)));
}

/// What the first pass over the rows learns about a column.
struct ColumnSurvey {
  size_t width = 0;
  std::optional<std::string> first_cell;
  bool all_alike = true;
  bool is_worth_showing = false;

  [[nodiscard]] bool hides(const AnyColumn& column) const {
    const auto all_are = [this](const char* text) {
      return all_alike && first_cell.value_or(text) == text;
    };
    const Hide hide = column.hints.hide;
    return (column.is_worth_showing && !is_worth_showing) ||
           (hide == Hide::kIfAllAlike && all_alike) || (hide == Hide::kIfAllZero && all_are("0")) ||
           (hide == Hide::kIfAllUnknown && all_are(kUnknownText));
  }
};

/// Titles are in capitals for a terminal. Markdown has "In a run" for "IN A RUN".
std::string in_sentence_case(std::string title) {
  constexpr auto kAcronyms = std::to_array<std::string_view>({"API", "BLAS", "ID", "PID", "SM"});
  for (size_t begin = 0; begin < title.size();) {
    const size_t end = std::min(title.find_first_of(" /", begin), title.size());
    if (std::ranges::count(kAcronyms, std::string_view(title).substr(begin, end - begin)) == 0) {
      for (size_t at = std::max<size_t>(begin, 1); at < end; ++at) {
        title[at] = static_cast<char>(std::tolower(static_cast<unsigned char>(title[at])));
      }
    }
    begin = end + 1;
  }
  return title;
}

}  // namespace

std::string text_in_unit(const Value& value, Unit unit) {
  if (value.is_null()) {
    return kUnknownText;
  }
  if (const auto* text = std::get_if<std::string>(&value.variant())) {
    return printable(*text);
  }
  if (const auto* truth = std::get_if<bool>(&value.variant())) {
    return *truth ? "yes" : "no";
  }
  const std::optional<double> number = value.number();
  switch (number && std::isfinite(*number) ? unit : Unit::kNone) {
    case Unit::kCount:
      return count_text(rounded<uint64_t>(value, number.value_or(0)));
    case Unit::kNanoseconds:
      return duration_text(rounded<int64_t>(value, number.value_or(0)));
    case Unit::kBytes:
      return bytes_text(rounded<uint64_t>(value, number.value_or(0)));
    case Unit::kShare:
      return percent_text(number);
    case Unit::kFlops:
      return flops_text(number);
    case Unit::kFlopRate:
      return flop_rate_text(number);
    case Unit::kByteRate:
      return rate_text(number);
    default:
      return json_text(value);
  }
}

std::string cell_of(const AnyColumn& column, const void* row) {
  return column.cell ? column.cell(row) : text_in_unit(column.value(row), column.unit);
}

std::string markdown_heading(std::span<const AnyColumn* const> columns) {
  std::string titles = "|";
  std::string rule = "|";
  for (const AnyColumn* column : columns) {
    titles += markdown_cell(in_sentence_case(column->title));
    rule += column->unit == Unit::kText ? "---|" : "--:|";
  }
  return titles + '\n' + rule + '\n';
}

std::string markdown_cell(std::string_view prose) {
  return ' ' + markdown_text(prose) + " |";
}

ShownTable::ShownTable(const ResultTable& table, size_t width, Format format)
    : table_(table), width_(width), is_markdown_(format == Format::kMarkdown) {
  for (const AnyColumn& column : table.columns) {
    if (!column.title.empty()) {
      columns_.push_back(&column);
    }
  }
  std::ranges::stable_sort(columns_, {}, [this](const AnyColumn* column) {
    const TableHints& hints = column->hints;
    if (is_markdown_ && (hints.is_label || hints.place > 0)) {
      return INT_MIN + (hints.is_label ? 0 : hints.place);
    }
    return hints.is_label && hints.place == 0 ? INT_MAX : hints.place;
  });
  if (!columns_.empty()) {
    measure();
  }
  if (!columns_.empty()) {
    fit();
  }
  // Only the columns that remain have their notes.
  for (const AnyColumn* column : columns_) {
    if (column->note) {
      visit_shown_rows([&](const void* row) {
        const std::string_view note = column->note(row);
        if (!note.empty() && std::ranges::count(notes_, note) == 0) {
          notes_.push_back(note);
        }
      });
    }
  }
}

void ShownTable::visit_shown_rows(const ResultTable::Visit& visit) const {
  size_t seen = 0;
  table_.for_each_row([&](const void* row) {
    if (seen++ < table_.options.max_rows) {
      visit(row);
    }
  });
}

/// Finds the widths, and removes the columns that would say nothing.
void ShownTable::measure() {
  std::vector<ColumnSurvey> surveys(columns_.size());
  table_.for_each_row([&](const void* row) {
    if (row_count_ == table_.options.max_rows) {
      ++left_out_;
      return;
    }
    ++row_count_;
    for (size_t index = 0; index < columns_.size(); ++index) {
      const AnyColumn& column = *columns_[index];
      ColumnSurvey& survey = surveys[index];
      const std::string cell = plain_text(cell_of(column, row));
      survey.width = std::max(survey.width, display_width(cell));
      if (!survey.first_cell) {
        survey.first_cell = cell;
      }
      survey.all_alike &= cell == survey.first_cell;
      survey.is_worth_showing |= column.is_worth_showing && column.is_worth_showing(row);
    }
  });
  for (size_t index = 0; const AnyColumn* column : std::exchange(columns_, {})) {
    if (const ColumnSurvey& survey = surveys[index++]; !survey.hides(*column)) {
      columns_.push_back(column);
      widths_.push_back(std::max(survey.width, display_width(column->title)));
    }
  }
}

/// Chooses the label, and drops columns by their rank until the label has enough room.
void ShownTable::fit() {
  const auto marked = std::ranges::find_if(columns_, [](auto* one) { return one->hints.is_label; });
  label_ = marked != columns_.end() ? *marked : columns_.back();
  label_room_ = kMarkdownLabelWidth;
  while (!is_markdown_) {
    size_t taken = 0;
    size_t wanted = 0;
    std::optional<size_t> weakest;
    for (size_t index = 0; index < columns_.size(); ++index) {
      if (columns_[index] == label_) {
        wanted = std::min(widths_[index], kWantedLabelWidth);
        continue;
      }
      taken += widths_[index] + kGap;
      if (columns_[index]->hints.drop_rank > (weakest ? columns_[*weakest]->hints.drop_rank : 0)) {
        weakest = index;
      }
    }
    if (taken + wanted <= width_ || !weakest) {
      label_room_ = std::max(width_ - std::min(width_, taken), kLeastLabelWidth);
      return;
    }
    columns_.erase(columns_.begin() + static_cast<ptrdiff_t>(*weakest));
    widths_.erase(widths_.begin() + static_cast<ptrdiff_t>(*weakest));
  }
}

std::string ShownTable::label_of(const void* row) const {
  const bool is_fitted = label_->fitted_cell != nullptr;
  const std::string text =
      is_fitted ? label_->fitted_cell(row, label_room_) : cell_of(*label_, row);
  if (is_markdown_) {
    const bool is_name = is_fitted || (!label_->cell && label_->unit == Unit::kText);
    return is_name ? literal(plain_text(text)) : text;
  }
  return is_fitted || table_.options.whole_labels ? plain_text(text)
                                                  : elide(plain_text(text), label_room_);
}

void ShownTable::for_each_row(
    const std::function<void(std::span<const std::string>)>& visit) const {
  std::vector<std::string> cells;
  visit_shown_rows([&](const void* row) {
    cells.clear();
    for (const AnyColumn* column : columns_) {
      std::string cell = column == label_ ? label_of(row) : cell_of(*column, row);
      cells.push_back(is_markdown_ ? std::move(cell) : plain_text(std::move(cell)));
    }
    visit(cells);
  });
}

std::string ShownTable::footer(size_t more_left_out) const {
  const std::string notes = fmt::to_string(fmt::join(notes_, " "));
  const size_t left_out = left_out_ + more_left_out;
  const std::string& lister = table_.options.lister;
  return left_out == 0 ? notes
                       : fmt::format("… and {} more; {} lists them all{}{}", count_text(left_out),
                                     lister.empty() ? "`--format csv`" : lister,
                                     notes.empty() ? "" : ". ", notes);
}

void ShownTable::write_aligned(const Sink& sink) const {
  std::vector<std::string> titles;
  std::vector<size_t> widths = widths_;
  for (const AnyColumn* column : columns_) {
    const bool is_cut = column == label_ && !column->fitted_cell && !table_.options.whole_labels;
    titles.push_back(is_cut ? elide(column->title, label_room_) : column->title);
    // A label that is padded needs the width that it has after it was cut.
    if (column == label_ && (column != columns_.back() || column->unit != Unit::kText)) {
      size_t& width = widths[titles.size() - 1];
      width = display_width(titles.back());
      visit_shown_rows(
          [&](const void* row) { width = std::max(width, display_width(label_of(row))); });
    }
  }
  std::string line;
  const auto write_line = [&](std::span<const std::string> cells) {
    line.clear();
    for (size_t index = 0; index < cells.size(); ++index) {
      const size_t padding = widths[index] - std::min(widths[index], display_width(cells[index]));
      const bool is_left = columns_[index]->unit == Unit::kText;
      line.append(is_left ? 0 : padding, ' ').append(cells[index]);
      line.append((is_left ? padding : 0) + kGap, ' ');
    }
    line.resize(line.find_last_not_of(' ') + 1);
    sink(line += '\n');
  };
  write_line(titles);
  for_each_row(write_line);
}

void ShownTable::write(const Sink& sink) const {
  const std::string below = footer();
  if (is_markdown_) {
    sink(markdown_heading(columns_));
    for_each_row([&sink](std::span<const std::string> cells) {
      sink(fmt::format("|{}\n", fmt::join(cells | std::views::transform(markdown_cell), "")));
    });
    sink(below.empty() ? "" : '\n' + markdown_text(below) + '\n');
  } else {
    write_aligned(sink);
    sink(below.empty() ? "" : wrap(plain_text(below), width_));
  }
}

}  // namespace kerntap::tool
