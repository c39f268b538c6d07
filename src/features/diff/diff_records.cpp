// `diff` as JSON and CSV.
#include <algorithm>
#include <cmath>

#include "features/common/shape_text.hpp"
#include "features/common/short_names.hpp"
#include "features/common/tally_records.hpp"
#include "features/diff/diff.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"

namespace kerntap::tool {
namespace {

Value one_or_all(List values) {
  return values.size() == 1 ? std::move(values.front()) : Value(std::move(values));
}

Record change_record(const Change& change) {
  return {{"what", change.what}, {"before", change.before}, {"after", change.after}};
}

Value verdict_value(Judgement verdict) {
  return kJudgementNames.at(static_cast<size_t>(verdict));
}

Record total_record(const TotalChange& change) {
  return {{"before_ns", change.time_ns[0]},
          {"after_ns", change.time_ns[1]},
          {"ratio", part_of(change.ratio, &Ratio::value)},
          {"low", part_of(change.ratio, &Ratio::low)},
          {"high", part_of(change.ratio, &Ratio::high)},
          {"verdict", verdict_value(change.verdict)}};
}

Record scope_record(const ScopeChange& scope) {
  return {{"kernel_time", total_record(scope.kernel_time)},
          {"transfer_time", total_record(scope.transfer_time)},
          {"wall_time", total_record(scope.wall_time)}};
}

Record range_change_record(const ScopeChange& scope) {
  return joined({{"range", scope.range}}, scope_record(scope));
}

Record diff_row_record(const DiffRow& row, Names names) {
  const auto& [before, after] = row.sides;
  const Record front = {{"name", long_name(*row.definition, names)},
                        {"backend", read::name_of(row.backend)},
                        {"verdict", verdict_value(row.verdict)},
                        {"ratio", part_of(row.ratio, &Ratio::value)},
                        {"low", part_of(row.ratio, &Ratio::low)},
                        {"high", part_of(row.ratio, &Ratio::high)},
                        {"all_shapes", !row.shape},
                        {"by_mean", row.is_by_mean}};
  return joined(joined(front, shape_fields(row.shape.value_or(Shape()))),
                {{"before_ns", before.time_ns},
                 {"after_ns", after.time_ns},
                 {"before_calls", before.calls},
                 {"after_calls", after.calls},
                 {"before_runs", before.runs},
                 {"after_runs", after.runs},
                 {"changes", records_of(changes_of(row), change_record)},
                 {"before_total_ns", row.total.time_ns[0]},
                 {"after_total_ns", row.total.time_ns[1]},
                 {"change_ns", row.total.gained_ns()},
                 {"build", build_of(*row.definition)}});
}

/// Those of all kernels in one ranking.
List shape_records(const Diff& diff, Names names) {
  std::vector<const DiffRow*> rows;
  for (const KernelDiff& kernel : diff.kernels) {
    for (const DiffRow& row : kernel.shapes) {
      rows.push_back(&row);
    }
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const DiffRow* row) { return std::abs(row->total.gained_ns()); });
  return records_of(rows, [names](const DiffRow* row) { return diff_row_record(*row, names); });
}

List with_all_shapes(List records, const Diff& diff, Names names) {
  for (const KernelDiff& kernel : diff.kernels) {
    if (kernel.all_shapes) {
      records.emplace_back(diff_row_record(*kernel.all_shapes, names));
    }
  }
  return records;
}

Record side_record(const Diff& diff, size_t side) {
  const read::Trace& trace = *diff.traces.at(side);
  return {{"trace", trace.folder().string()},
          {"runs", diff.runs.at(side)},
          {"partial", diff.is_partial.at(side)},
          {"counted_calls", diff.counted_calls.at(side)}};
}

}  // namespace

std::vector<Change> changes_of(const DiffRow& row) {
  const DiffRow::Side& before = row.sides[0];
  const DiffRow::Side& after = row.sides[1];
  std::vector<Change> changes;
  if (before.calls == 0 || after.calls == 0) {
    return changes;
  }
  if (before.calls != after.calls) {
    changes.push_back({"calls", before.calls, after.calls});
  }
  const auto compare = [&](std::string_view what, auto which, auto describe) {
    // An older trace, or another library, may not state what this one does.
    const bool is_known = !(before.traits.*which).empty() && !(after.traits.*which).empty();
    if (is_known && before.traits.*which != after.traits.*which) {
      changes.push_back({what, one_or_all(records_of(before.traits.*which, describe)),
                         one_or_all(records_of(after.traits.*which, describe))});
    }
  };
  const bool is_opencl = row.backend == KERNTAP_BACKEND_OPENCL;
  compare("device", &Traits::devices, std::identity());
  compare("library", &Traits::libraries, std::identity());
  compare("routine", &Traits::routines, std::identity());
  compare("types", &Traits::types, std::identity());
  compare("build", &Traits::builds, std::identity());
  compare("kernel", &Traits::kernels, std::identity());
  compare("registers", &Traits::registers, std::identity());
  compare(is_opencl ? "local_bytes" : "shared_bytes", &Traits::shared_bytes, std::identity());
  compare(is_opencl ? "private_bytes" : "local_bytes", &Traits::private_bytes, std::identity());
  compare("geometry", &Traits::geometries, [&row](const Geometry& geometry) {
    return geometry_text(geometry.grid, geometry.block, row.backend);
  });
  return changes;
}

std::string diff_json(const Diff& diff, Names names) {
  return json_document(
      {{"before", side_record(diff, 0)},
       {"after", side_record(diff, 1)},
       {"overall",
        joined(scope_record(diff.whole), {{"warm_wall_time", total_record(diff.warm_wall_time)}})},
       {"ranges", records_of(diff.ranges, range_change_record)},
       {"kernels", shape_records(diff, names)},
       {"totals", with_all_shapes({}, diff, names)}});
}

std::string diff_csv(const Diff& diff, Names names) {
  const read::Kernel blank{};
  return csv_table(diff_row_record({.definition = &blank}, names),
                   with_all_shapes(shape_records(diff, names), diff, names));
}

}  // namespace kerntap::tool
