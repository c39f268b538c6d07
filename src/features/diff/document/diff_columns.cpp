#include "features/diff/document/diff_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "features/common/kernel_names.hpp"
#include "features/common/origin_columns.hpp"
#include "features/common/shape_text.hpp"
#include "features/common/shared_columns.hpp"
#include "output/prose.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;

constexpr size_t kMaxValues = 3;
constexpr size_t kValueColumns = 70;

/// A circumstance in which the two sides of a row differ.
struct Change {
  std::string what;
  List before;  ///< Numbers or texts. There are several if the launches of that side differed.
  List after;
};

List values_of(std::span<const Circumstances::Item> items, kerntap_backend backend) {
  return records_of(items, [backend](const Circumstances::Item& item) -> Value {
    if (const auto* geometry = std::get_if<Geometry>(&item.value)) {
      return geometry_text(geometry->grid, geometry->block, backend);
    }
    const auto* number = std::get_if<uint64_t>(&item.value);
    return number != nullptr ? Value(*number) : Value(std::get<std::string_view>(item.value));
  });
}

std::vector<Change> changes_of(const DiffRow& row) {
  const auto& [before, after] = row.sides;
  std::vector<Change> changes;
  if (before.calls == 0 || after.calls == 0) {
    return changes;
  }
  if (before.calls != after.calls) {
    changes.push_back({"calls", {before.calls}, {after.calls}});
  }
  const kerntap_backend backend = row.call.backend;
  for (const auto& [aspect, name] : std::initializer_list<std::pair<Aspect, std::string>>{
           {Aspect::kDevice, "device"},
           {Aspect::kLibrary, "library"},
           {Aspect::kRoutine, "routine"},
           {Aspect::kTypes, "types"},
           {Aspect::kBuild, "build"},
           {Aspect::kKernel, "kernel"},
           {Aspect::kRegisters, "registers"},
           {Aspect::kGroupMemory, fmt::format("{}_bytes", traits_of(backend).group_memory)},
           {Aspect::kThreadMemory, fmt::format("{}_bytes", traits_of(backend).thread_memory)},
           {Aspect::kGeometry, "geometry"}}) {
    const auto old_items = before.circumstances.of(aspect);
    const auto new_items = after.circumstances.of(aspect);
    // An older trace, or another library, may not state what this one does.
    if (!old_items.empty() && !new_items.empty() && !std::ranges::equal(old_items, new_items)) {
      changes.push_back({name, values_of(old_items, backend), values_of(new_items, backend)});
    }
  }
  return changes;
}

List change_records(const DiffRow& row) {
  const auto value = [](const List& all) { return all.size() == 1 ? all.front() : Value(all); };
  return records_of(changes_of(row), [&value](const Change& one) {
    return Record{{"what", one.what}, {"before", value(one.before)}, {"after", value(one.after)}};
  });
}

std::string values_text(const List& values) {
  std::vector<std::string> items;
  for (const Value& value : std::span(values).first(std::min(values.size(), kMaxValues))) {
    const auto* text = std::get_if<std::string>(&value.variant());
    items.push_back(text != nullptr ? elide(printable(*text), kValueColumns)
                                    : count_text(std::get<uint64_t>(value.variant())));
  }
  return literal(
      fmt::format("{}{}", fmt::join(items, ", "), values.size() > kMaxValues ? ", …" : ""));
}

std::string ratio_text(double ratio) {
  return ratio < 0.095 ? fmt::format("{:.2g}", ratio) : fmt::format("{:.2f}", ratio);
}

std::string calls_text(const DiffRow& row) {
  const auto text = [&row](size_t side) -> std::string {
    const double calls = row.sides.at(side).calls;
    if (side == row.total.left_out_side) {
      return kUnknownText;
    }
    return calls < 10 ? fmt::format("{:.2g}", calls)
                      : count_text(static_cast<uint64_t>(std::round(calls)));
  };
  const std::string before = text(0);
  const std::string after = text(1);
  return before == after ? after : before + " → " + after;
}

std::string_view verdict_name(const TimeChange& change) {
  constexpr std::array kByJudgement = {"slower", "faster", "added", "removed", "unclear", "same"};
  return kByJudgement.at(static_cast<size_t>(change.verdict));
}

std::string verdict_cell(const TimeChange& change) {
  const std::string_view name = verdict_name(change);
  return change.verdict == Judgement::kSlower ? strong(name) : std::string(name);
}

ColumnList<Ratio> ratio_columns() {
  const auto interval = [](const Ratio& row) {
    return ratio_text(row.low) + " to " + ratio_text(row.high);
  };
  return {Column<Ratio>("ratio", "RATIO", kNone, &Ratio::value, {.place = -1})
              .shown_as([](const Ratio& row) { return ratio_text(row.value); }),
          {"low", &Ratio::low},
          {"high", &Ratio::high},
          prose_column<Ratio>("INTERVAL", kNone, interval, {.drop_rank = 3, .place = -1})};
}

}  // namespace

ColumnList<TotalChange> total_columns() {
  using Row = TotalChange;
  return ColumnList<Row>{{"before_ns", "BEFORE", kNanoseconds,
                          [](const Row& row) { return row.known(0, row.time_ns[0]); }},
                         {"after_ns", "AFTER", kNanoseconds,
                          [](const Row& row) { return row.known(1, row.time_ns[1]); }}} +
         ratio_columns().within<Row>(&Row::ratio) +
         Column<Row>("verdict", "VERDICT", kText, verdict_name, {.place = -2})
             .shown_as(verdict_cell) +
         prose_column<Row>("CHANGE", kNanoseconds, gain_text);
}

ColumnList<ScopeChange> scope_columns() {
  const auto nested = [](std::string_view key, TotalChange ScopeChange::* total) {
    return Column<ScopeChange>(key, [total, columns = total_columns()](const ScopeChange& row) {
      return columns.record(row.*total);
    });
  };
  return {nested("kernel_time", &ScopeChange::kernel_time),
          nested("transfer_time", &ScopeChange::transfer_time),
          nested("wall_time", &ScopeChange::wall_time)};
}

ColumnList<RowOrigin> row_origin_keys() {
  using Row = RowOrigin;
  const auto side = [](const Row& row) -> Value {
    const char* name = row.is_from_before ? "before" : "after";
    return row.main.origin.site != nullptr ? name : Value();
  };
  return main_origin_keys().within<Row>(&Row::main) + Column<Row>("site_trace", kText, side);
}

ColumnList<RowOrigin> row_origin_column(Facet facet, const Style& style, TableHints hints) {
  using Row = RowOrigin;
  ColumnList<Row> columns =
      ColumnList<MainOrigin>(facet_column(facet, style, hints)).within<Row>(&Row::main);
  if (facet == Facet::kLine) {
    AnyColumn& line = columns["LINE"];
    line.cell = [place = line.cell](const void* row) {
      const Row& own = *static_cast<const Row*>(row);
      return place(row) +
             (own.is_from_before && own.main.origin.site != nullptr ? " (before)" : "");
    };
  }
  return columns;
}

ColumnList<DiffRow> row_columns(Names names) {
  using Row = DiffRow;
  const ColumnList<Row> kernel = {
      {"name", kText, [names](const Row& row) { return long_name(*row.call.kernel, names); }},
      {"backend", kText, [](const Row& row) { return read::name_of(row.call.backend); }},
      Column<Row>("verdict", "VERDICT", kText, verdict_name, {.place = -2})
          .shown_as([](const Row& row) { return other_cause(row).value_or(verdict_cell(row)); })};
  const ColumnList<Row> kind = {{"all_shapes", kTruth, [](const Row& row) { return !row.shape; }},
                                {"by_mean", kTruth, &Row::is_by_mean}};
  const auto call_ns = [](size_t side) {
    return [side](const Row& row) { return row.sides.at(side).time_ns; };
  };
  const ColumnList<Row> times = {
      {"before_ns", "BEFORE", kNanoseconds, call_ns(0), {.drop_rank = 1}},
      {"after_ns", "AFTER", kNanoseconds, call_ns(1), {.drop_rank = 2}},
      {"before_calls", [](const Row& row) { return row.total.known(0, row.sides[0].calls); }},
      {"after_calls", [](const Row& row) { return row.total.known(1, row.sides[1].calls); }},
      prose_column<Row>("CALLS", kCount, calls_text),
      {"before_runs", kCount, [](const Row& row) { return row.sides[0].runs; }},
      {"after_runs", kCount, [](const Row& row) { return row.sides[1].runs; }},
      {"changes", change_records},
      {"before_total_ns", kNanoseconds,
       [](const Row& row) { return row.total.known(0, row.total.time_ns[0]); }},
      {"after_total_ns", kNanoseconds,
       [](const Row& row) { return row.total.known(1, row.total.time_ns[1]); }},
      Column<Row>("change_ns", "CHANGE", kNanoseconds, [](const Row& row) {
        return row.total.gained_ns();
      }).shown_as([](const Row& row) { return gain_text(row.total); })};
  return kernel + ratio_columns().within<Row>(&Row::ratio) + kind +
         shape_columns().within<Row>(&Row::shape) + times +
         kernel_build_column().within<Row>([](const Row& row) { return row.call.kernel; }) +
         row_origin_keys().within<Row>(&Row::origin);
}

std::optional<std::string> other_cause(const DiffRow& row) {
  const auto& [before, after] = row.sides;
  if (before.calls == 0 || after.calls == 0 ||
      row.verdict == (row.total.gained_ns() > 0 ? Judgement::kSlower : Judgement::kFaster)) {
    return std::nullopt;
  }
  // The ratio knows only the shapes that both sides have, so it may miss most of the change.
  const double gained_ns = row.total.gained_ns();
  const double unpaired_ns = row.unpaired_ns[1] - row.unpaired_ns[0];
  const bool is_by_unpaired = std::abs(unpaired_ns) > 0.05 * row.total.time_ns[0] &&
                              unpaired_ns * gained_ns > gained_ns * gained_ns / 2;
  if (!row.shape && row.total.ratio && (!row.ratio || is_by_unpaired)) {
    return is_by_unpaired && row.unpaired_ns[1] == 0 ? "fewer shapes" : "new shapes";
  }
  if (std::abs(after.calls - before.calls) > 0.05 * before.calls) {
    return after.calls > before.calls ? "more calls" : "fewer calls";
  }
  return std::nullopt;
}

std::string gain_text(const TotalChange& change) {
  const double gained_ns = std::clamp(change.gained_ns(), -9e18, 9e18);
  const char* sign = gained_ns >= 0.5 ? "+" : "";
  return fmt::format("{}{}{}", change.left_out_side ? "≈ " : "", sign,
                     duration_text(std::llround(gained_ns)));
}

std::string changes_text(const DiffRow& row) {
  std::vector<std::string> parts;
  for (Change& change : changes_of(row)) {
    if (change.what == "calls") {
      continue;
    }
    std::ranges::replace(change.what, '_', ' ');
    parts.push_back(fmt::format("{} {} → {}", change.what, values_text(change.before),
                                values_text(change.after)));
    if (change.what == "kernel") {
      break;  // Another kernel has other resources as a matter of course.
    }
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace kerntap::tool
