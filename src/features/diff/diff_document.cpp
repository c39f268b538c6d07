// What `diff` prints: the whole, the ranges, and then the kernels. Programs get every row. People
// get the rows that changed most.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <set>

#include "features/common/kernel_names.hpp"
#include "features/common/shape_text.hpp"
#include "features/diff/diff.hpp"
#include "features/diff/diff_columns.hpp"
#include "output/shown_table.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using Cells = std::vector<std::string>;
using Rows = std::vector<const DiffRow*>;

constexpr size_t kMaxKernels = 15;
constexpr size_t kMaxShapesOfKernel = 3;
constexpr size_t kMaxRanges = 8;
/// Ranges and shapes are listed only if they amount to this share of the time of all launches.
constexpr double kLeastShare = 0.01;

std::string shape_cell(const DiffRow& row) {
  return row.shape ? shape_text(*row.shape, row.backend) : "all shapes";
}

/// Names each row's kernel as its own trace does, so that the name can be typed in. If two then
/// look alike, it names them as if both traces were one.
Cells row_names(const Diff& diff, const Rows& rows, Names style, size_t width) {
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

Record side_record(const Diff& diff, size_t side) {
  return {{"trace", diff.traces.at(side)->folder().string()},
          {"runs", diff.runs.at(side)},
          {"partial", diff.is_partial.at(side)},
          {"counted_calls", diff.counted_calls.at(side)}};
}

/// The kinds of rows that a trace had too many of.
std::vector<std::string_view> overflowed(const Diff& diff) {
  std::vector<std::string_view> kinds;
  for (const auto& [kind, has_too_many] : {std::pair("kernels", diff.overflow.kernels),
                                           {"shapes", diff.overflow.shapes},
                                           {"ranges", diff.overflow.ranges}}) {
    kinds.insert(kinds.end(), has_too_many ? 1 : 0, kind);
  }
  return kinds;
}

void add_records(Document& document, const Diff& diff, Names names) {
  const bool is_of_program = diff.wall_clock == WallClock::kProgram;
  const Value warm_wall_time =
      is_of_program ? total_columns().record(diff.warm_wall_time) : Value();
  document.field("before", side_record(diff, 0));
  document.field("after", side_record(diff, 1));
  document.field("overall",
                 joined(scope_columns().record(diff.whole), {{"warm_wall_time", warm_wall_time}}));
  document.table(
      ColumnList<ScopeChange>{{"range", Unit::kText, &ScopeChange::range}} + scope_columns(),
      diff.ranges, {.key = "ranges"});
  Rows shapes;
  Rows totals;
  for (const KernelDiff& kernel : diff.kernels) {
    for (const DiffRow& row : kernel.shapes) {
      shapes.push_back(&row);
    }
    if (const auto& all_shapes = kernel.all_shapes) {
      totals.push_back(&*all_shapes);
    }
  }
  std::ranges::stable_sort(shapes, std::greater(),
                           [](const DiffRow* row) { return std::abs(row->total.gained_ns()); });
  const ColumnList<DiffRow> columns = row_columns(names);
  document.table(columns, std::move(shapes),
                 {.key = "kernels", .is_main = true, .is_shown = false});
  document.table(columns, std::move(totals), {.key = "totals", .is_main = true, .is_shown = false});
  document.field("too_many", list_of(overflowed(diff)));
}

std::string filter_notice(const Diff& diff) {
  constexpr auto kByWallClock = std::to_array<std::string_view>(
      {"The wall time ends with the last launch or range of the selected processes.",
       "The wall time is the time in which a selected range was open or its launches were running.",
       "The wall time is the time in which one of them was running, so a slower host does not "
       "show."});
  return !diff.is_filtered
             ? ""
             : fmt::format("Only the launches that the filters select in each run are compared. {}",
                           kByWallClock.at(static_cast<size_t>(diff.wall_clock)));
}

std::string overflow_notice(const Diff& diff) {
  const std::vector<std::string_view> kinds = overflowed(diff);
  if (kinds.empty()) {
    return "";
  }
  return fmt::format(
      "A trace has too many {} to keep, so those with less than 0.1% of the time may be left out. "
      "The "
      "totals include them.{}",
      fmt::join(kinds, " and "),
      diff.overflow.shapes ? " A kernel with such shapes is judged by its mean call, if both "
                             "traces made the same calls."
                           : "");
}

/// Chooses what people see.
class Overview {
 public:
  Overview(const Diff& diff, const Style& style) : diff_(diff), style_(style) {
    for (const auto& [name, change] : totals_of(diff)) {
      add_total(*change, std::string(name));
    }
    for (const ScopeChange& scope : diff.ranges) {
      add_range(scope);
    }
    for (const KernelDiff& kernel :
         std::span(diff.kernels).first(std::min(kMaxKernels, diff.kernels.size()))) {
      add_kernel(kernel);
    }
  }

  void add_to(Document& document) const {
    const auto side_text = [this](size_t side) {
      return fmt::format("{} ({})", literal(diff_.traces.at(side)->folder().string()),
                         counted(diff_.runs.at(side), "run", "runs"));
    };
    document.sentence(fmt::format("From {} to {}:", side_text(0), side_text(1)));
    const auto label = [](const TotalLine& line) { return line.label; };
    document.table(total_columns().within<TotalLine>(&TotalLine::change) +
                       prose_column<TotalLine>("IN A RUN", Unit::kText, label, {.is_label = true}),
                   std::vector(totals_));
    if (!rows_.empty()) {
      document.paragraph(
          "Kernels, by the change in their total time in a run. The ratio and the times are for "
          "one call.");
      const ResultTable table(kernel_table_columns(), Rows(rows_));
      document.table(table);
      if (!is_markdown()) {
        add_changes(document, ShownTable(table, style_.width).label_room());
      }
    }
    document.paragraph(closing());
  }

 private:
  struct TotalLine {
    const TotalChange* change;
    std::string label;  ///< As prose.
  };

  [[nodiscard]] bool is_markdown() const { return style_.format == Format::kMarkdown; }

  [[nodiscard]] ColumnList<DiffRow> kernel_table_columns() const {
    const auto shape = [below = is_below_, is_code = is_markdown()](const DiffRow& row) {
      return is_code ? literal(shape_cell(row))
                     : (below.contains(&row) ? "  " : "") + shape_cell(row);
    };
    // The names are chosen together, once the table knows how much room they have.
    const auto name = [&diff = diff_, rows = rows_, style = style_.names,
                       by_room = std::make_shared<std::map<size_t, Cells>>()](const DiffRow& row,
                                                                              size_t room) {
      Cells& names = (*by_room)[room];
      if (names.empty()) {
        names = row_names(diff, rows, style, room);
      }
      return names[static_cast<size_t>(std::ranges::find(rows, &row) - rows.begin())];
    };
    const auto label = [](const DiffRow& row) { return printable(row.definition->label()); };
    ColumnList<DiffRow> columns =
        row_columns(style_.names) +
        prose_column<DiffRow>("SHAPE", Unit::kText, shape, {.place = 1}) +
        prose_column<DiffRow>("KERNEL", Unit::kText, label, {.is_label = true}).fitted_by(name);
    if (is_markdown()) {
      columns += prose_column<DiffRow>("CHANGED ALONGSIDE", Unit::kText, changes_text);
    }
    return columns;
  }

  /// A terminal has no room for these in the table.
  void add_changes(Document& document, size_t name_room) const {
    const Cells names = row_names(diff_, rows_, style_.names, name_room);
    bool is_first = true;
    for (size_t index = 0; index < rows_.size(); ++index) {
      if (const std::string changes = changes_text(*rows_[index]); !changes.empty()) {
        const std::string shape = shape_cell(*rows_[index]);
        document.paragraph(std::exchange(is_first, false) ? "What changed alongside:" : "");
        document.sentence(
            fmt::format("{}{}{}: {}", names[index], shape.empty() ? "" : ", ", shape, changes));
      }
    }
  }

  void add_total(const TotalChange& change, std::string label) {
    if (change.time_ns[0] > 0 || change.time_ns[1] > 0) {
      totals_.push_back({&change, std::move(label)});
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
        add_total(*change, fmt::format("{} in {}", name, literal(scope.range)));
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

  [[nodiscard]] std::string closing() const {
    Cells sentences;
    if (const auto [before, after] = diff_.counted_calls; before && after && before != after) {
      sentences.push_back(fmt::format(
          "The calls of BLAS level 1, which count only towards the wall time, went from {} to {} "
          "in a run.",
          count_text(static_cast<uint64_t>(*before)), count_text(static_cast<uint64_t>(*after))));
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
    } else if (diff_.is_window) {
      sentences.emplace_back(
          "A slower program makes fewer calls in a stretch of time, so the totals are unclear, and "
          "only the time of one call is judged.");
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
  Rows rows_;
  std::set<const DiffRow*> is_below_;  ///< The shapes that are listed below their kernel's row.
};

/// The first few rows by their names, each with the change in its total.
Cells named_changes(const Diff& diff, const Rows& rows, Names names) {
  constexpr size_t kMostNamed = 3;
  constexpr size_t kNameColumns = 50;
  Rows named = rows;
  named.resize(std::min(named.size(), kMostNamed));
  Cells parts;
  for (const std::string& name : row_names(diff, named, names, kNameColumns)) {
    const DiffRow& row = *named[parts.size()];
    const std::string shape = row.shape ? shape_cell(row) : "";
    parts.push_back(
        fmt::format("{}{}{} ({})", name, shape.empty() ? "" : " at ", shape, gain_text(row.total)));
  }
  if (const size_t more = rows.size() - named.size(); more > 0) {
    parts.push_back(counted(more, "more kernel", "more kernels"));
  }
  return parts;
}

}  // namespace

Document diff_document(const Diff& diff, const Style& style) {
  Document document;
  add_records(document, diff, style.names);
  if (is_for_people(style.format)) {
    Overview(diff, style).add_to(document);
  }
  document.gap();
  document.notice(filter_notice(diff));
  document.notice(overflow_notice(diff));
  return document;
}

std::string gate_text(const Diff& diff, const GateResult& result, double percent, Names names) {
  if (!result.fails()) {
    const Cells kernels = named_changes(diff, result.uncompared, names);
    return fmt::format(
        "the gate cannot pass, because the {} that were left out could hide a regression{}{}; "
        "compare "
        "fewer launches at a time, with --name, --range or --last",
        diff.overflow.kernels ? "kernels" : "shapes", kernels.empty() ? "" : " in ",
        fmt::join(kernels, ", "));
  }
  Cells parts;
  for (const auto& [name, change] : result.totals) {
    parts.push_back(fmt::format("{} ({})", name, gain_text(*change)));
  }
  std::ranges::move(named_changes(diff, result.kernels, names), std::back_inserter(parts));
  return fmt::format("slower by more than {}%: {}", percent, fmt::join(parts, ", "));
}

}  // namespace kerntap::tool
