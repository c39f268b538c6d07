// `diff` as JSON and CSV.
#include "render/csv.hpp"
#include "render/diff.hpp"
#include "render/json.hpp"
#include "render/shape_text.hpp"
#include "render/short_names.hpp"
#include "render/tally_records.hpp"

namespace kerntap::render {
namespace {

using analysis::DiffRow;
using analysis::Ratio;
using analysis::Traits;

Value one_or_all(List values) {
  return values.size() == 1 ? std::move(values.front()) : Value(std::move(values));
}

Record change_record(const Change& change) {
  return {{"what", change.what}, {"before", change.before}, {"after", change.after}};
}

Record diff_row_record(const DiffRow& row, Names names) {
  const auto& [before, after] = row.sides;
  const Record front = {{"name", long_name(*row.definition, names)},
                        {"backend", read::name_of(row.backend)},
                        {"verdict", analysis::kJudgementNames.at(static_cast<size_t>(row.verdict))},
                        {"ratio", part_of(row.ratio, &Ratio::value)},
                        {"low", part_of(row.ratio, &Ratio::low)},
                        {"high", part_of(row.ratio, &Ratio::high)},
                        {"all_shapes", !row.shape},
                        {"by_mean", row.is_by_mean}};
  return joined(joined(front, shape_fields(row.shape.value_or(analysis::Shape()))),
                {{"before_ns", before.time_ns},
                 {"after_ns", after.time_ns},
                 {"before_calls", before.calls},
                 {"after_calls", after.calls},
                 {"before_runs", before.runs},
                 {"after_runs", after.runs},
                 {"changes", records_of(changes_of(row), change_record)}});
}

List row_records(const std::vector<DiffRow>& rows, Names names) {
  return records_of(rows, [names](const DiffRow& row) { return diff_row_record(row, names); });
}

Record trace_record(const read::Trace* trace) {
  return {{"trace", trace->folder().string()}, {"runs", trace->runs()}};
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
    if (before.traits.*which != after.traits.*which) {
      changes.push_back({what, one_or_all(records_of(before.traits.*which, describe)),
                         one_or_all(records_of(after.traits.*which, describe))});
    }
  };
  const bool is_opencl = row.backend == KERNTAP_BACKEND_OPENCL;
  compare("kernel", &Traits::kernels, std::identity());
  compare("registers", &Traits::registers, std::identity());
  compare(is_opencl ? "local_bytes" : "shared_bytes", &Traits::shared_bytes, std::identity());
  compare(is_opencl ? "private_bytes" : "local_bytes", &Traits::private_bytes, std::identity());
  compare("geometry", &Traits::geometries, [&row](const analysis::Geometry& geometry) {
    return geometry_text(geometry.grid, geometry.block, row.backend);
  });
  compare("library", &Traits::libraries, std::identity());
  compare("device", &Traits::devices, std::identity());
  return changes;
}

std::string diff_json(const analysis::Diff& diff, Names names) {
  return json_document({{"before", trace_record(diff.traces[0])},
                        {"after", trace_record(diff.traces[1])},
                        {"kernels", row_records(diff.kernels, names)},
                        {"totals", row_records(diff.totals, names)}});
}

std::string diff_csv(const analysis::Diff& diff, Names names) {
  const read::Kernel blank{};
  List rows = row_records(diff.kernels, names);
  for (const DiffRow& total : diff.totals) {
    rows.emplace_back(diff_row_record(total, names));
  }
  return csv_table(diff_row_record({.definition = &blank}, names), rows);
}

}  // namespace kerntap::render
