// What `diff` prints: the whole, the ranges, and then the kernels. Programs get every row. People
// get the rows that changed most.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "features/common/kernel_names.hpp"
#include "features/common/origin_columns.hpp"
#include "features/diff/diff.hpp"
#include "features/diff/document/diff_columns.hpp"
#include "features/diff/document/row_names.hpp"
#include "features/diff/document/step_overview.hpp"
#include "output/shown_table.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kMaxKernels = 15;
constexpr size_t kMaxShapesOfKernel = 3;
constexpr size_t kMaxRanges = 8;
/// Ranges and shapes are listed only if they amount to this share of the time of all launches.
constexpr double kLeastShare = 0.01;

/// What the totals are for.
std::string_view unit_of(const Diff& diff) {
  return diff.is_by_step() ? "step" : "run";
}

Record side_record(const TraceRuns& side) {
  return {{"trace", side.trace->folder().string()},
          {"runs", side.runs},
          {"partial", side.is_partial},
          {"counted_calls", side.counted_calls}};
}

/// The kinds of rows that a trace had too many of.
std::vector<std::string_view> overflowed(const Diff& diff) {
  std::vector<std::string_view> kinds;
  for (const auto& [kind, has_too_many] : {std::pair("kernels", diff.overflow.kernels),
                                           {"shapes", diff.overflow.shapes},
                                           {"ranges", diff.overflow.ranges},
                                           {"ops", diff.overflow.ops}}) {
    kinds.insert(kinds.end(), has_too_many ? 1 : 0, kind);
  }
  return kinds;
}

/// One row of the operators for each of their two times that is not zero.
struct OperatorRow {
  const OperatorChange* op;
  const TotalChange* change;

  [[nodiscard]] bool is_of_transfers() const { return change == &op->transfer_time; }
};

ResultTable operator_table(const Diff& diff, const Style& style, TableOptions options) {
  using Row = OperatorRow;
  std::vector<Row> rows;
  for (const OperatorChange& op : diff.ops) {
    for (const TotalChange* change : {&op.kernel_time, &op.transfer_time}) {
      if (std::ranges::max(change->time_ns) > 0) {
        rows.push_back({&op, change});
      }
    }
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Row& row) { return std::abs(row.change->gained_ns()); });
  const auto label = [](const Row& row) {
    return (row.op->name.empty() ? "(no operator)" : literal(row.op->name)) +
           (row.is_of_transfers() ? ", transfers" : "");
  };
  const ColumnList<Row> own = {
      Column<Row>("op", "OPERATOR", Unit::kText,
                  [](const Row& row) { return text_or_null(row.op->name); },
                  {.place = 1, .is_label = true})
          .shown_as(label),
      {"time", Unit::kText,
       [](const Row& row) { return row.is_of_transfers() ? "transfer" : "kernel"; }}};
  const ColumnList<RowOrigin> origin =
      row_origin_keys().without({"op", "op_share", "other_ops"}) +
      row_origin_column(Facet::kLine, style, {.drop_rank = 1, .place = 2}) +
      row_origin_column(Facet::kInnerLine, style, {.drop_rank = 2, .place = 3});
  return {own + total_columns().within<Row>(&Row::change) +
              origin.within<Row>([](const Row& row) { return &row.op->origin; }),
          std::move(rows), std::move(options)};
}

void add_records(Document& document, const Diff& diff, const Style& style, DiffView view) {
  document.field("before", side_record(diff.of_whole_runs().sides[0]));
  document.field("after", side_record(diff.of_whole_runs().sides[1]));
  document.field("overall", overall_record(diff));
  document.field("steps", steps_record(diff, style.names));
  document.table(
      ColumnList<ScopeChange>{{"range", Unit::kText, &ScopeChange::name}} + scope_columns(),
      diff.ranges, {.key = "ranges"});
  DiffRows shapes;
  DiffRows totals;
  for (const KernelDiff& kernel : diff.kernels) {
    for (const DiffRow& row : kernel.shapes) {
      shapes.push_back(&row);
    }
    if (kernel.has_summary_row()) {
      totals.push_back(&kernel.all_shapes);
    }
  }
  std::ranges::stable_sort(shapes, std::greater(),
                           [](const DiffRow* row) { return std::abs(row->total.gained_ns()); });
  const ColumnList<DiffRow> columns = row_columns(style.names);
  const bool is_main = view == DiffView::kKernel;
  document.table(columns, std::move(shapes),
                 {.key = "kernels", .is_main = is_main, .is_shown = false});
  document.table(columns, std::move(totals),
                 {.key = "totals", .is_main = is_main, .is_shown = false});
  document.table(
      operator_table(diff, style, {.key = "ops", .is_main = !is_main, .is_shown = false}));
  document.field("too_many", list_of(overflowed(diff)));
}

std::string filter_notice(const Diff& diff) {
  constexpr auto kByWallClock = std::to_array<std::string_view>(
      {"The wall time of a run ends with the last launch or range of the selected processes.",
       "The wall time is the time in which a selected range was open or its launches were running.",
       "The wall time is the time in which one of them was running, so a slower host does not "
       "show."});
  return diff.scope().is_everything()
             ? ""
             : fmt::format("Only the launches that the filters select in each run are compared. {}",
                           kByWallClock.at(static_cast<size_t>(diff.scope().wall_clock())));
}

std::string overflow_notice(const Diff& diff) {
  const std::vector<std::string_view> kinds = overflowed(diff);
  if (kinds.empty()) {
    return "";
  }
  return fmt::format(
      "A trace has too many {} to keep, so those with less than 0.1% of the time may be left out. "
      "The totals include them.{}",
      fmt::join(kinds, " and "),
      diff.overflow.shapes ? " A kernel with such shapes is judged by its mean call, if both "
                             "traces made the same calls."
                           : "");
}

/// Whether a time matters beside that of all launches, on the side where they took longer.
bool is_noticeable(const Diff& diff, double time_ns) {
  return time_ns >= kLeastShare * std::max(diff.launch_time_ns(0), diff.launch_time_ns(1));
}

void add_total_table(Document& document, std::vector<NamedTotal> totals, const char* title) {
  std::erase_if(totals,
                [](const NamedTotal& one) { return std::ranges::max(one.change->time_ns) <= 0; });
  document.table(
      total_columns().within<NamedTotal>(&NamedTotal::change) +
          prose_column<NamedTotal>(title, Unit::kText, &NamedTotal::name, {.is_label = true}),
      std::move(totals));
}

/// Adds the tables of the totals. Returns how many ranges they list.
size_t add_totals(Document& document, const Diff& diff) {
  std::vector<NamedTotal> totals = totals_of(diff);
  size_t ranges = 0;
  for (const ScopeChange& scope : diff.ranges) {
    const size_t lines = totals.size();
    for (const auto& [name, change] : {std::pair("kernel time", &scope.kernel_time),
                                       {"transfer time", &scope.transfer_time},
                                       {"wall time", &scope.wall_time}}) {
      // Libraries open small ranges of their own, which would bury the user's.
      const double most_ns = std::ranges::max(change->time_ns);
      if (ranges < kMaxRanges && most_ns > 0 && is_noticeable(diff, most_ns)) {
        totals.push_back({fmt::format("{} in {}", name, literal(scope.name)), change});
      }
    }
    ranges += totals.size() > lines ? 1 : 0;
  }
  for (const Diff& phase : diff.other_phases) {
    for (const auto& [name, change] : totals_of(phase)) {
      totals.push_back({fmt::format("{} in a step of {}", name, phase_name(phase)), change});
    }
  }
  add_total_table(document, std::move(totals), diff.is_by_step() ? "IN A STEADY STEP" : "IN A RUN");
  if (diff.is_by_step()) {
    totals = totals_of(*diff.whole_runs);
    totals.push_back({"warm-up", &diff.warm_up});
    add_total_table(document, std::move(totals), "IN A WHOLE RUN");
  }
  return ranges;
}

/// The kernels that changed most. A kernel's summary speaks for its shapes, but those that matter
/// by themselves follow it.
DiffRows listed_rows(const Diff& diff) {
  DiffRows rows;
  for (const KernelDiff& kernel :
       std::span(diff.kernels).first(std::min(kMaxKernels, diff.kernels.size()))) {
    const DiffRow& all = *rows.emplace_back(&kernel.summary());
    if (all.shape || all.verdict == Judgement::kAdded || all.verdict == Judgement::kRemoved) {
      continue;
    }
    const size_t most = rows.size() + kMaxShapesOfKernel;
    for (const DiffRow& row : kernel.shapes) {
      const bool has_news = other_cause(row) || row.verdict < Judgement::kUnclear;
      const bool is_hidden_slowdown =
          row.verdict == Judgement::kSlower && all.verdict != row.verdict;
      if (rows.size() < most &&
          ((has_news && is_noticeable(diff, std::abs(row.total.gained_ns()))) ||
           is_hidden_slowdown)) {
        rows.push_back(&row);
      }
    }
  }
  return rows;
}

/// The operator and the lines. The inner line is the first to give way.
ColumnList<DiffRow> origin_columns(const Style& style, int drop_rank) {
  return (row_origin_column(Facet::kOperator, style, {.drop_rank = drop_rank, .place = 2}) +
          row_origin_column(Facet::kLine, style, {.drop_rank = drop_rank, .place = 3}) +
          row_origin_column(Facet::kInnerLine, style, {.drop_rank = drop_rank + 1, .place = 4}))
      .within<DiffRow>(&DiffRow::origin);
}

ColumnList<DiffRow> kernel_table_columns(const Diff& diff, const DiffRows& rows,
                                         const Style& style) {
  const bool is_markdown = style.format == Format::kMarkdown;
  const auto shape = [&diff, is_markdown](const DiffRow& row) {
    const auto is_summary = [&row](const KernelDiff& kernel) { return &kernel.summary() == &row; };
    const char* indent = std::ranges::any_of(diff.kernels, is_summary) ? "" : "  ";
    return is_markdown ? literal(shape_cell(row)) : indent + shape_cell(row);
  };
  // The names are chosen together, once the table knows how much room they have.
  const auto name = [&diff, rows, style, by_room = std::make_shared<std::map<size_t, Cells>>()](
                        const DiffRow& row, size_t room) {
    Cells& names = (*by_room)[room];
    if (names.empty()) {
      names = row_names(diff, rows, style.names, room);
    }
    return names[static_cast<size_t>(std::ranges::find(rows, &row) - rows.begin())];
  };
  const auto label = [](const DiffRow& row) { return printable(row.call.kernel->label()); };
  ColumnList<DiffRow> columns =
      row_columns(style.names) + prose_column<DiffRow>("SHAPE", Unit::kText, shape, {.place = 1}) +
      prose_column<DiffRow>("KERNEL", Unit::kText, label, {.is_label = true}).fitted_by(name);
  if (is_markdown) {
    columns += prose_column<DiffRow>("CHANGED ALONGSIDE", Unit::kText, changes_text);
  }
  return columns;
}

void add_kernels(Document& document, const Diff& diff, const DiffRows& rows, const Style& style) {
  document.paragraph(fmt::format(
      "Kernels, by the change in their total time in a {}. The ratio and the times are for one "
      "call.",
      unit_of(diff)));
  const ColumnList<DiffRow> columns = kernel_table_columns(diff, rows, style);
  const ResultTable wide(columns + origin_columns(style, 0), DiffRows(rows));
  if (style.format == Format::kMarkdown) {
    document.table(wide);
    return;
  }
  // Where the origins would crowd out other columns, they get a table of their own.
  const ResultTable narrow(columns, DiffRows(rows));
  const ShownTable unlimited(wide, SIZE_MAX / 2);
  const ShownTable shown(wide, style.width);
  const bool names_origins =
      unlimited.columns().size() > ShownTable(narrow, SIZE_MAX / 2).columns().size();
  const bool fits = shown.columns().size() == unlimited.columns().size();
  const ResultTable& table = fits ? wide : narrow;
  document.table(table);
  if (names_origins && !fits) {
    document.paragraph("Where they are launched from:");
    ColumnList<DiffRow> brief = columns.showing_only({"change_ns", "SHAPE", "KERNEL"});
    brief["SHAPE"].hints.drop_rank = 2;
    document.table(brief + origin_columns(style, 0), DiffRows(rows), {.has_gap = false});
  }
  // A terminal has no room for a column of what changed alongside, so sentences say it.
  const Cells names =
      row_names(diff, rows, style.names, ShownTable(table, style.width).label_room());
  bool is_first = true;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (const std::string changes = changes_text(*rows[index]); !changes.empty()) {
      const std::string shape = shape_cell(*rows[index]);
      document.paragraph(std::exchange(is_first, false) ? "What changed alongside:" : "");
      document.sentence(
          fmt::format("{}{}{}: {}", names[index], shape.empty() ? "" : ", ", shape, changes));
    }
  }
}

/// Says how many rows people do not see, and which format has them. If a trace had too many rows to
/// keep, their number is unknown, and no format has the small ones.
std::string left_out_text(const std::string& rows, std::string_view format, bool were_too_many) {
  return were_too_many ? fmt::format(
                             "At least {} left out; `--format {}` lists only those with "
                             "more than 0.1% of the time.",
                             rows, format)
                       : fmt::format("{} left out; `--format {}` lists them all.", rows, format);
}

/// Says why verdicts are unclear, and what to do about it. It is empty if there is nothing to say.
std::string doubt_text(const Diff& diff, const DiffRows& rows) {
  const TotalChange& kernel_time = diff.whole.kernel_time;
  const auto is_unclear = [](const TimeChange* change) {
    return change->ratio && change->verdict == Judgement::kUnclear;
  };
  const auto may_be_busy_host = [](const TimeChange* change) {
    return change->ratio && change->ratio->may_be_busy_host;
  };
  if (!diff.are_totals_comparable()) {
    return fmt::format("{}, so the totals are unclear, and only the time of one call is judged.",
                       diff.is_partial()
                           ? "A trace may lack some of its program's launches"
                           : "A slower program makes fewer calls in a stretch of time");
  }
  if (diff.fewest_runs() < 5 &&
      (is_unclear(&kernel_time) || std::ranges::any_of(rows, is_unclear))) {
    return "So few runs hardly tell a change from noise; record both sides with `kerntap run "
           "--repeat 5`.";
  }
  if (may_be_busy_host(&kernel_time) || std::ranges::any_of(rows, may_be_busy_host)) {
    return "The host seems to have been busy. Some changes are unclear, because the same calls "
           "varied by as much within one trace. Record both sides on a quieter machine.";
  }
  return is_unclear(&kernel_time) ? "The runs vary too much to judge the kernel time; record more "
                                    "of them, or on a quieter machine."
                                  : "";
}

/// Says what a comparison of steps would otherwise hide: another length, a slower warm-up, and
/// slower kernels in other phases or outside the steps.
std::string beside_steps_text(const Diff& diff, Names names) {
  if (!diff.is_by_step()) {
    return "";
  }
  Cells sentences = {length_text(diff)};
  const TotalChange& warm_up = diff.warm_up;
  if (warm_up.verdict == Judgement::kSlower &&
      warm_up.gained_ns() >= kLeastShare * diff.whole_runs->whole.wall_time.time_ns[0]) {
    sentences.push_back(fmt::format("The warm-up is slower ({}).", gain_text(warm_up)));
  }
  const auto named = [&](const DiffRows& rows) {
    return literal(fmt::to_string(fmt::join(named_changes(diff, rows, names), ", ")));
  };
  for (const Diff& phase : diff.other_phases) {
    if (const DiffRows rows = apply_gate(phase, 0).kernels; !rows.empty()) {
      sentences.push_back(
          fmt::format("Slower in a step of {}: {}.", phase_name(phase), named(rows)));
    }
  }
  if (const DiffRows rows = slower_outside_steps(diff, 0); !rows.empty()) {
    sentences.push_back(fmt::format(
        "Slower outside the steady steps: {}. `--whole` lists those kernels too.", named(rows)));
  }
  std::erase(sentences, "");
  return fmt::to_string(fmt::join(sentences, " "));
}

/// Adds what people see.
void add_overview(Document& document, const Diff& diff, const Style& style, DiffView view) {
  const auto side_text = [](const TraceRuns& side) {
    return fmt::format("{} ({}{})", literal(side.trace->folder().string()),
                       counted(side.runs, "run", "runs"),
                       side.has_steps() ? " of " + steps_text(side) : "");
  };
  document.sentence(
      fmt::format("From {} to {}:", side_text(diff.sides[0]), side_text(diff.sides[1])));
  const size_t more_ranges = diff.ranges.size() - add_totals(document, diff);
  document.paragraph(beside_steps_text(diff, style.names));
  const DiffRows rows = listed_rows(diff);
  if (view == DiffView::kOperator && !diff.ops.empty()) {
    document.paragraph(
        fmt::format("Operators, by the change in their total time in a {}.", unit_of(diff)));
    document.table(
        operator_table(diff, style, {.max_rows = kMaxKernels, .lister = "`--by op --format csv`"}));
  } else if (view == DiffView::kKernel && !rows.empty()) {
    add_kernels(document, diff, rows, style);
  }

  Cells closing;
  const auto& [before, after] = diff.of_whole_runs().sides;
  if (before.counted_calls && after.counted_calls && before.counted_calls != after.counted_calls) {
    closing.push_back(fmt::format(
        "The calls of BLAS level 1, which count only towards the wall time, went from {} to {} "
        "in a run.",
        count_text(static_cast<uint64_t>(*before.counted_calls)),
        count_text(static_cast<uint64_t>(*after.counted_calls))));
  }
  if (more_ranges > 0) {
    closing.push_back(left_out_text(counted(more_ranges, "smaller range is", "smaller ranges are"),
                                    "json", diff.overflow.ranges));
  }
  if (view == DiffView::kKernel && diff.kernels.size() > kMaxKernels) {
    closing.push_back(left_out_text(
        counted(diff.kernels.size() - kMaxKernels, "more kernel is", "more kernels are"), "csv",
        diff.overflow.kernels));
  }
  closing.push_back(doubt_text(diff, rows));
  std::erase(closing, "");
  document.paragraph(fmt::to_string(fmt::join(closing, " ")));
}

}  // namespace

Document diff_document(const Diff& diff, const Style& style, DiffView view) {
  Document document;
  add_records(document, diff, style, view);
  if (is_for_people(style.format)) {
    add_overview(document, diff, style, view);
  }
  document.gap();
  if (view == DiffView::kOperator && diff.ops.empty()) {
    document.notice(
        "Operators can be compared only if both traces have them. They are recorded for PyTorch "
        "and JAX.");
  }
  document.notice(whole_runs_notice(diff));
  document.notice(is_for_people(style.format) ? "" : length_text(diff));
  document.notice(filter_notice(diff));
  document.notice(overflow_notice(diff));
  return document;
}

}  // namespace kerntap::tool
