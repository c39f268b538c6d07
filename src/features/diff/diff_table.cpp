// `diff` for a terminal and for a pull request: the whole, the ranges, and then the kernels.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "features/common/kernel_names.hpp"
#include "features/common/shape_text.hpp"
#include "features/diff/diff.hpp"
#include "output/markdown.hpp"
#include "output/table.hpp"
#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kMaxKernels = 15;
constexpr size_t kMaxShapesOfKernel = 3;
constexpr size_t kMaxRanges = 8;
constexpr size_t kMaxValues = 3;
constexpr size_t kValueColumns = 70;
constexpr size_t kMarkdownNameColumns = 80;
/// Ranges and shapes are listed only if they amount to this share of the time of all launches.
constexpr double kLeastShare = 0.01;

std::string_view name_of(Judgement verdict) {
  return kJudgementNames.at(static_cast<size_t>(verdict));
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
  return fmt::to_string(fmt::join(items, ", "));
}

/// `quote` takes each value. The calls are left out, since they have a column.
template <typename Quote>
std::string changes_text(const DiffRow& row, Quote quote) {
  std::vector<std::string> parts;
  for (const Change& change : changes_of(row)) {
    if (change.what == "calls") {
      continue;
    }
    std::string what(change.what);
    std::ranges::replace(what, '_', ' ');
    parts.push_back(fmt::format("{} {} → {}", what, quote(values_text(change.before)),
                                quote(values_text(change.after))));
    if (change.what == "kernel") {
      break;  // Another kernel has other resources as a matter of course.
    }
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string span_text(std::optional<double> time_ns) {
  return time_ns ? duration_text(std::llround(std::clamp(*time_ns, -9e18, 9e18))) : kUnknownText;
}

std::string gain_text(const TotalChange& change) {
  return (change.gained_ns() >= 0.5 ? "+" : "") + span_text(change.gained_ns());
}

std::string ratio_text(double ratio) {
  return ratio < 0.095 ? fmt::format("{:.2g}", ratio) : fmt::format("{:.2f}", ratio);
}

/// The verdict, the ratio, its interval, and both times.
Cells verdict_cells(std::string_view verdict, const std::optional<Ratio>& ratio,
                    std::optional<double> before_ns, std::optional<double> after_ns) {
  return {std::string(verdict), ratio ? ratio_text(ratio->value) : kUnknownText,
          ratio ? ratio_text(ratio->low) + " to " + ratio_text(ratio->high) : kUnknownText,
          span_text(before_ns), span_text(after_ns)};
}

std::string calls_text(const DiffRow& row) {
  const auto text = [](double calls) {
    return calls < 10 ? fmt::format("{:.2g}", calls)
                      : count_text(static_cast<uint64_t>(std::round(calls)));
  };
  const std::string before = text(row.sides[0].calls);
  const std::string after = text(row.sides[1].calls);
  return before == after ? after : before + " → " + after;
}

/// The verdict on one call, unless something else explains the change in the total better.
std::string_view row_verdict(const DiffRow& row) {
  const auto& [before, after] = row.sides;
  if (before.calls == 0 || after.calls == 0 ||
      row.verdict == (row.total.gained_ns() > 0 ? Judgement::kSlower : Judgement::kFaster)) {
    return name_of(row.verdict);
  }
  if (!row.shape && !row.ratio && row.total.ratio) {
    return "new shapes";
  }
  if (std::abs(after.calls - before.calls) > 0.05 * before.calls) {
    return after.calls > before.calls ? "more calls" : "fewer calls";
  }
  return name_of(row.verdict);
}

std::string shape_cell(const DiffRow& row) {
  return row.shape ? shape_text(*row.shape, row.backend) : "all shapes";
}

Cells row_cells(const DiffRow& row) {
  Cells cells =
      verdict_cells(row_verdict(row), row.ratio, row.sides[0].time_ns, row.sides[1].time_ns);
  cells.insert(cells.end(), {calls_text(row), gain_text(row.total)});
  return cells;
}

/// As each kernel's own trace has them, so that they can be typed in, unless two then look alike.
Cells row_names(const Diff& diff, const std::vector<const DiffRow*>& rows, Names style,
                size_t width) {
  KernelNames before(*diff.traces[0], style);
  KernelNames after(*diff.traces[1], style);
  Cells names;
  std::set<read::Kernel::Key> kernels;
  for (const DiffRow* row : rows) {
    const std::string* name = after.of_own(*row->definition, width);
    names.push_back(name != nullptr ? *name : before.of(*row->definition, width));
    kernels.insert(row->definition->key());
  }
  if (std::set(names.begin(), names.end()).size() < kernels.size()) {
    KernelNames both(*diff.traces[0], *diff.traces[1], style);
    std::ranges::transform(rows, names.begin(),
                           [&](const DiffRow* row) { return both.of(*row->definition, width); });
  }
  return names;
}

class DiffText {
 public:
  DiffText(const Diff& diff, const Style& style) : diff_(diff), style_(style) {
    for (const auto& [name, change] : totals_of(diff)) {
      add_total(*change, name, "");
    }
    for (const ScopeChange& scope : diff.ranges) {
      add_range(scope);
    }
    for (const KernelDiff& kernel :
         std::span(diff.kernels).first(std::min(kMaxKernels, diff.kernels.size()))) {
      add_kernel(kernel);
    }
  }

  [[nodiscard]] std::string terminal() const {
    Table totals({{"VERDICT", true},
                  {"RATIO"},
                  {"INTERVAL", false, 1},
                  {"BEFORE"},
                  {"AFTER"},
                  {"CHANGE"},
                  {"IN A RUN", true}},
                 6, style_.width);
    for (const TotalLine& line : totals_) {
      Cells cells = line.cells;
      cells.push_back(line.label(std::identity()));
      totals.add_row(std::move(cells));
    }
    Table table({{"VERDICT", true},
                 {"RATIO"},
                 {"INTERVAL", false, 3},
                 {"BEFORE", false, 1},
                 {"AFTER", false, 2},
                 {"CALLS"},
                 {"CHANGE"},
                 {"SHAPE", true},
                 {"KERNEL", true}},
                8, style_.width);
    for (const DiffRow* row : rows_) {
      Cells cells = row_cells(*row);
      cells.insert(cells.end(), {(is_below_.contains(row) ? "  " : "") + shape_cell(*row),
                                 printable(row->definition->label())});
      table.add_row(std::move(cells));
    }
    const Cells names = row_names(diff_, rows_, style_.names, table.fit());
    std::string changed;
    for (size_t index = 0; index < rows_.size(); ++index) {
      table.set_label(index, names[index]);
      if (const std::string changes = changes_text(*rows_[index], std::identity());
          !changes.empty()) {
        const std::string shape = shape_cell(*rows_[index]);
        changed +=
            wrap(fmt::format("{}{}{}: {}", names[index], shape.empty() ? "" : ", ", shape, changes),
                 style_.width);
      }
    }
    std::string out = wrap(headline(std::identity()), style_.width) + '\n' + totals.render();
    out +=
        rows_.empty() ? "" : '\n' + wrap(kKernelsHeading, style_.width) + '\n' + table.render(true);
    out += changed.empty() ? "" : "\nWhat changed alongside:\n" + changed;
    return closing().empty() ? out : out + '\n' + wrap(closing(), style_.width);
  }

  [[nodiscard]] std::string markdown() const {
    const auto joined_cells = [](Cells cells) {
      if (cells.front() == name_of(Judgement::kSlower)) {
        cells.front() = "**" + cells.front() + "**";
      }
      return fmt::to_string(fmt::join(cells, " | "));
    };
    std::string out = headline(markdown_code) +
                      "\n\n| In a run | Verdict | Ratio | Interval | Before | After | Change |\n"
                      "|---|---|--:|--:|--:|--:|--:|\n";
    for (const TotalLine& line : totals_) {
      out += fmt::format("| {} | {} |\n", line.label(markdown_code), joined_cells(line.cells));
    }
    out += fmt::format(
        "\n{}\n\n| Kernel | Shape | Verdict | Ratio | Interval | Before | After | Calls | Change | "
        "Changed alongside |\n|---|---|---|--:|--:|--:|--:|--:|--:|---|\n",
        kKernelsHeading);
    const Cells names = row_names(diff_, rows_, style_.names, kMarkdownNameColumns);
    for (size_t index = 0; index < rows_.size(); ++index) {
      const DiffRow& row = *rows_[index];
      out += fmt::format("| {} | {} | {} | {} |\n", markdown_code(names[index]),
                         markdown_code(shape_cell(row)), joined_cells(row_cells(row)),
                         changes_text(row, markdown_code));
    }
    return closing().empty() ? out : out + '\n' + closing() + '\n';
  }

 private:
  static constexpr const char* kKernelsHeading =
      "Kernels, by the change in their total time in a run. The ratio and the times are for one "
      "call.";

  struct TotalLine {
    Cells cells;
    std::string_view name;
    std::string_view range;

    template <typename Quote>
    [[nodiscard]] std::string label(Quote quote) const {
      return range.empty() ? std::string(name)
                           : fmt::format("{} in {}", name, quote(printable(range)));
    }
  };

  void add_total(const TotalChange& change, std::string_view name, std::string_view range) {
    if (change.time_ns[0] > 0 || change.time_ns[1] > 0) {
      Cells cells = verdict_cells(name_of(change.verdict), change.ratio, change.time_ns[0],
                                  change.time_ns[1]);
      cells.push_back(gain_text(change));
      totals_.push_back({std::move(cells), name, range});
    }
  }

  [[nodiscard]] bool is_noticeable(double time_ns) const {
    const ScopeChange& whole = diff_.whole;
    return time_ns >=
           kLeastShare * std::max(diff_.launch_time_ns(),
                                  whole.kernel_time.time_ns[1] + whole.transfer_time.time_ns[1]);
  }

  /// Libraries open small ranges of their own, which would bury the user's.
  void add_range(const ScopeChange& scope) {
    const size_t lines = totals_.size();
    for (const auto& [name, change] : {std::pair("kernel time", &scope.kernel_time),
                                       {"transfer time", &scope.transfer_time},
                                       {"wall time", &scope.wall_time}}) {
      if (listed_ranges_ < kMaxRanges && is_noticeable(std::ranges::max(change->time_ns))) {
        add_total(*change, name, scope.range);
      }
    }
    listed_ranges_ += totals_.size() > lines ? 1 : 0;
  }

  /// A kernel's row speaks for its shapes, unless one of them matters by itself.
  void add_kernel(const KernelDiff& kernel) {
    const DiffRow& all = kernel.summary();
    rows_.push_back(&all);
    if (!kernel.all_shapes || all.verdict == Judgement::kAdded ||
        all.verdict == Judgement::kRemoved) {
      return;
    }
    const size_t most = rows_.size() + kMaxShapesOfKernel;
    for (const DiffRow& row : kernel.shapes) {
      const bool has_news =
          row_verdict(row) != name_of(row.verdict) || row.verdict < Judgement::kUnclear;
      const bool is_hidden_slowdown =
          row.verdict == Judgement::kSlower && all.verdict != row.verdict;
      if (rows_.size() < most &&
          ((has_news && is_noticeable(std::abs(row.total.gained_ns()))) || is_hidden_slowdown)) {
        rows_.push_back(&row);
        is_below_.insert(&row);
      }
    }
  }

  template <typename Quote>
  [[nodiscard]] std::string headline(Quote quote) const {
    Cells sides;
    for (size_t side = 0; side < diff_.traces.size(); ++side) {
      const std::string folder = printable(diff_.traces.at(side)->folder().string());
      sides.push_back(
          fmt::format("{} ({})", quote(folder), counted(diff_.runs.at(side), "run", "runs")));
    }
    return fmt::format("From {} to {}:", sides[0], sides[1]);
  }

  [[nodiscard]] std::string closing() const {
    Cells sentences;
    if (const auto [before, after] = diff_.counted_calls; before != after) {
      sentences.push_back(fmt::format(
          "The calls of BLAS level 1, which count only towards the wall time, went from {} to {} "
          "in a run.",
          count_text(static_cast<uint64_t>(before)), count_text(static_cast<uint64_t>(after))));
    }
    if (diff_.ranges.size() > listed_ranges_) {
      sentences.push_back(fmt::format(
          "{} left out; `--format json` lists them all.",
          counted(diff_.ranges.size() - listed_ranges_, "smaller range is", "smaller ranges are")));
    }
    if (diff_.kernels.size() > kMaxKernels) {
      sentences.push_back(fmt::format(
          "{} left out; `--format csv` lists them all.",
          counted(diff_.kernels.size() - kMaxKernels, "more kernel is", "more kernels are")));
    }
    const bool is_unclear = diff_.whole.kernel_time.verdict == Judgement::kUnclear ||
                            std::ranges::any_of(rows_, [](const DiffRow* row) {
                              return row->ratio && row->verdict == Judgement::kUnclear;
                            });
    const auto may_be_busy_host = [](const std::optional<Ratio>& ratio) {
      return ratio && ratio->may_be_busy_host;
    };
    if (diff_.is_partial[0] || diff_.is_partial[1]) {
      sentences.emplace_back(
          "A trace may lack some of its program's launches, so the totals are unclear, and only "
          "the time of one call is judged.");
    } else if (is_unclear && diff_.fewest_runs() < 5) {
      sentences.emplace_back(
          "So few runs hardly tell a change from noise; record both sides with `kerntap run "
          "--repeat 5`.");
    } else if (may_be_busy_host(diff_.whole.kernel_time.ratio) ||
               std::ranges::any_of(rows_, may_be_busy_host, &DiffRow::ratio)) {
      sentences.emplace_back(
          "The host seems to have been busy. Some changes are unclear, because the same calls "
          "varied by as much within one trace. Record both sides on a quieter machine.");
    } else if (diff_.whole.kernel_time.verdict == Judgement::kUnclear) {
      sentences.emplace_back(
          "The runs vary too much to judge the kernel time; record more of them, or on a quieter "
          "machine.");
    }
    return fmt::to_string(fmt::join(sentences, " "));
  }

  const Diff& diff_;
  const Style& style_;
  std::vector<TotalLine> totals_;
  size_t listed_ranges_ = 0;
  std::vector<const DiffRow*> rows_;
  std::set<const DiffRow*> is_below_;  ///< The shapes that are listed below their kernel's row.
};

}  // namespace

std::string diff_table(const Diff& diff, const Style& style) {
  const DiffText text(diff, style);
  return style.format == Format::kMarkdown ? text.markdown() : text.terminal();
}

std::string regressions_text(const Diff& diff, const Regressions& regressions, double percent,
                             Names names) {
  constexpr size_t kMostNamed = 3;
  constexpr size_t kNameColumns = 50;
  Cells parts;
  for (const auto& [name, change] : regressions.totals) {
    parts.push_back(fmt::format("{} ({})", name, gain_text(*change)));
  }
  std::vector<const DiffRow*> named = regressions.kernels;
  named.resize(std::min(named.size(), kMostNamed));
  for (size_t index = 0; const std::string& name : row_names(diff, named, names, kNameColumns)) {
    const DiffRow& row = *named[index++];
    const std::string shape = row.shape ? shape_cell(row) : "";
    parts.push_back(
        fmt::format("{}{}{} ({})", name, shape.empty() ? "" : " at ", shape, gain_text(row.total)));
  }
  if (const size_t more = regressions.kernels.size() - named.size(); more > 0) {
    parts.push_back(counted(more, "more kernel", "more kernels"));
  }
  return fmt::format("slower by more than {}%: {}", percent, fmt::join(parts, ", "));
}

}  // namespace kerntap::tool
