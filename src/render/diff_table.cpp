// `diff` for a terminal and for a pull request.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "render/diff.hpp"
#include "render/kernel_names.hpp"
#include "render/markdown.hpp"
#include "render/shape_text.hpp"
#include "render/table.hpp"
#include "render/text.hpp"
#include "render/units.hpp"

namespace kerntap::render {
namespace {

using analysis::DiffRow;
using analysis::Judgement;

constexpr size_t kMaxRowsOfVerdict = 15;
constexpr size_t kMaxValues = 3;
constexpr size_t kValueColumns = 70;
constexpr size_t kMarkdownNameColumns = 80;

std::string_view name_of(Judgement verdict) {
  return analysis::kJudgementNames.at(static_cast<size_t>(verdict));
}

std::string item_text(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value.variant())) {
    return elide(printable(*text), kValueColumns);
  }
  const auto* count = std::get_if<uint64_t>(&value.variant());
  return count != nullptr
             ? count_text(*count)
             : fmt::format("{:.10g}", std::round(100 * std::get<double>(value.variant())) / 100);
}

std::string values_text(const Value& value) {
  const auto* list = std::get_if<List>(&value.variant());
  if (list == nullptr) {
    return item_text(value);
  }
  std::vector<std::string> items;
  for (size_t index = 0; index < list->size() && index <= kMaxValues; ++index) {
    items.push_back(index < kMaxValues ? item_text((*list)[index]) : "…");
  }
  return items.empty() ? "none" : fmt::to_string(fmt::join(items, ", "));
}

/// `quote` takes each value.
template <typename Quote>
std::string changes_text(const DiffRow& row, Quote quote) {
  std::vector<std::string> parts;
  for (const Change& change : changes_of(row)) {
    std::string what(change.what);
    std::ranges::replace(what, '_', ' ');
    parts.push_back(fmt::format("{} {} → {}", what, quote(values_text(change.before)),
                                quote(values_text(change.after))));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string time_text(const DiffRow::Side& side) {
  return side.time_ns ? duration_text(std::llround(std::min(*side.time_ns, 9e18))) : kUnknown;
}

/// The verdict, ratio, interval, both times, and the shape.
std::vector<std::string> cells_of(const DiffRow& row) {
  return {std::string(name_of(row.verdict)),
          row.ratio ? fmt::format("{:.2f}", row.ratio->value) : kUnknown,
          row.ratio ? fmt::format("{:.2f} to {:.2f}", row.ratio->low, row.ratio->high) : kUnknown,
          time_text(row.sides[0]),
          time_text(row.sides[1]),
          row.shape ? shape_text(*row.shape, row.backend) : "all shapes"};
}

class DiffText {
 public:
  DiffText(const analysis::Diff& diff, const Style& style) : diff_(diff), style_(style) {
    std::set<std::pair<kerntap_backend, std::string_view>> totalled;
    for (const DiffRow& total : diff.totals) {
      totalled.emplace(total.backend, total.definition->name);
      rows_.push_back(&total);
    }
    // A total speaks for its shapes, unless one has something of its own to tell.
    for (const DiffRow& row : diff.kernels) {
      if (row.verdict < Judgement::kUnclear ||
          !totalled.contains({row.backend, row.definition->name}) || !changes_of(row).empty()) {
        rows_.push_back(&row);
      }
    }
    std::ranges::stable_sort(
        rows_, {}, [](const DiffRow* row) { return std::pair(row->verdict, -row->weight_ns()); });
    left_out_ = std::erase_if(
        rows_, [this](const DiffRow* row) { return ++counts_[row->verdict] > kMaxRowsOfVerdict; });
  }

  [[nodiscard]] std::string terminal() const {
    Table table({{"VERDICT", true},
                 {"RATIO"},
                 {"INTERVAL"},
                 {"BEFORE", false, 1},
                 {"AFTER", false, 2},
                 {"SHAPE", true},
                 {"KERNEL", true}},
                6, style_.width);
    for (const DiffRow* row : rows_) {
      std::vector<std::string> cells = cells_of(*row);
      cells.push_back(printable(row->definition->name));
      table.add_row(std::move(cells));
    }
    const std::vector<std::string> names = row_names(table.fit());
    std::string changed;
    for (size_t index = 0; index < rows_.size(); ++index) {
      table.set_label(index, names[index]);
      if (const std::string changes = changes_text(*rows_[index], std::identity());
          !changes.empty()) {
        const std::string shape = cells_of(*rows_[index]).back();
        changed +=
            wrap(fmt::format("{}{}{}: {}", names[index], shape.empty() ? "" : ", ", shape, changes),
                 style_.width);
      }
    }
    std::string out = wrap(headline(std::identity()), style_.width) + '\n' + table.render(true);
    out += changed.empty() ? "" : "\nWhat changed alongside:\n" + changed;
    return closing().empty() ? out : out + '\n' + wrap(closing(), style_.width);
  }

  [[nodiscard]] std::string markdown() const {
    std::string out =
        headline(markdown_code) +
        "\n\n| Kernel | Shape | Verdict | Ratio | Interval | Before | After | Changed alongside |\n"
        "|---|---|---|--:|--:|--:|--:|---|\n";
    const std::vector<std::string> names = row_names(kMarkdownNameColumns);
    for (size_t index = 0; index < rows_.size(); ++index) {
      const std::vector<std::string> cells = cells_of(*rows_[index]);
      out += fmt::format("| {0} | {1} | {2}{3}{2} | {4} | {5} |\n", markdown_code(names[index]),
                         markdown_code(cells.back()),
                         rows_[index]->verdict == Judgement::kSlower ? "**" : "", cells.front(),
                         fmt::join(cells.begin() + 1, cells.end() - 1, " | "),
                         changes_text(*rows_[index], markdown_code));
    }
    return closing().empty() ? out : out + '\n' + closing() + '\n';
  }

 private:
  template <typename Quote>
  [[nodiscard]] std::string headline(Quote quote) const {
    std::vector<std::string> sides;
    for (const read::Trace* trace : diff_.traces) {
      sides.push_back(fmt::format("{} ({})", quote(printable(trace->folder().string())),
                                  counted(trace->runs(), "run", "runs")));
    }
    std::vector<std::string> parts;
    for (const auto& [verdict, count] : counts_) {
      parts.push_back(fmt::format("{} {}", count_text(count), name_of(verdict)));
    }
    return fmt::format("From {} to {}: {}.", sides[0], sides[1], fmt::join(parts, ", "));
  }

  [[nodiscard]] std::string closing() const {
    std::vector<std::string> sentences;
    if (left_out_ > 0) {
      sentences.push_back(fmt::format("{} more rows are left out; `--format csv` lists them all.",
                                      count_text(left_out_)));
    }
    if (counts_.contains(Judgement::kUnclear) &&
        std::min(diff_.traces[0]->runs(), diff_.traces[1]->runs()) < 5) {
      sentences.emplace_back(
          "So few runs hardly tell a change from noise; record both sides with `kerntap run "
          "--repeat 5`.");
    }
    return fmt::to_string(fmt::join(sentences, " "));
  }

  /// As each kernel's own trace has them, so that they can be typed in, unless two then look alike.
  [[nodiscard]] std::vector<std::string> row_names(size_t width) const {
    KernelNames before(*diff_.traces[0], style_.names);
    KernelNames after(*diff_.traces[1], style_.names);
    std::vector<std::string> names;
    std::set<std::string_view> symbols;
    for (const DiffRow* row : rows_) {
      const std::string* name = after.of_own(*row->definition, width);
      names.push_back(name != nullptr ? *name : before.of(*row->definition, width));
      symbols.insert(row->definition->symbol);
    }
    if (std::set(names.begin(), names.end()).size() < symbols.size()) {
      KernelNames both(*diff_.traces[0], *diff_.traces[1], style_.names);
      std::ranges::transform(rows_, names.begin(),
                             [&](const DiffRow* row) { return both.of(*row->definition, width); });
    }
    return names;
  }

  const analysis::Diff& diff_;
  const Style& style_;
  std::vector<const DiffRow*> rows_;
  std::map<Judgement, size_t> counts_;
  size_t left_out_ = 0;
};

}  // namespace

std::string diff_table(const analysis::Diff& diff, const Style& style) {
  const DiffText text(diff, style);
  return style.format == Format::kMarkdown ? text.markdown() : text.terminal();
}

}  // namespace kerntap::render
