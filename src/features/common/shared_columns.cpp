#include "features/common/shared_columns.hpp"

#include <cstdlib>
#include <memory>

#include "features/common/kernel_names.hpp"
#include "features/common/shape_text.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;
using read::Kernel;

constexpr const char* kPartialRateNote =
    "“for N%” means that only some launches state their flops or bytes. The rate is theirs alone, "
    "and they took N% of the row's time.";

/// People see a rate with its coverage if that is partial, as in "536 Tflop/s for 0.4%".
Column<Costs> rate_column(std::string_view key, const char* title, Unit unit, Rate Costs::* rate,
                          int drop_rank) {
  const auto get = [rate](const Costs& costs) { return (costs.*rate).per_second(); };
  const auto cell = [=](const Costs& costs) {
    const std::string text = (unit == kFlopRate ? flop_rate_text : rate_text)(get(costs));
    const double coverage = (costs.*rate).coverage().value_or(1);
    return is_partial(coverage) ? text + " for " + coverage_text(coverage) : text;
  };
  return Column<Costs>(key, title, unit, get, {.drop_rank = drop_rank, .hide = Hide::kIfAllUnknown})
      .shown_as(cell)
      .noted_if_any([rate](const Costs& costs) { return is_partial((costs.*rate).coverage()); },
                    kPartialRateNote);
}

std::string total_flops_cell(const Costs& costs) {
  const bool is_part = costs.flops && is_partial(costs.flop_rate.coverage());
  return (is_part ? "≥ " : "") + flops_text(costs.flops);
}

Column<CallSums> time_column(std::string_view key, const char* title,
                             int64_t DurationStats::* which, int drop_rank) {
  const auto get = [which](const CallSums& row) { return part_of(row.time, which); };
  return {key, title, kNanoseconds, get, {.drop_rank = drop_rank}};
}

bool self_differs_from_total(const CallSums& row) {
  return row.time &&
         std::abs(row.time->total_ns - row.self_ns.value_or(0)) > row.time->total_ns / 100;
}

}  // namespace

ColumnList<Kernel> kernel_columns(const read::Trace& trace, Names names) {
  const auto short_names = std::make_shared<KernelNames>(trace, names);
  const auto name = [names](const Kernel& kernel) { return long_name(kernel, names); };
  const auto backend = [](const Kernel& kernel) { return read::name_of(kernel.backend); };
  return {
      Column<Kernel>("name", "KERNEL", kText, name, {.is_label = true})
          .shown_as([](const Kernel& kernel) { return printable(kernel.label()); })
          .fitted_by(std::bind_front(&KernelNames::of, short_names)),
      {"symbol", kText, &Kernel::symbol},
      {"backend", "API", kText, backend, {.drop_rank = 7, .hide = Hide::kIfAllAlike, .place = 1}}};
}

ColumnList<Kernel> kernel_build_column() {
  // A variant identifies its code even where the code's hash differs from run to run.
  return Column<Kernel>("build", kText, [](const Kernel& kernel) {
    return text_or_null(kernel.variant.empty() ? kernel.build() : kernel.variant);
  });
}

ColumnList<Shape> shape_columns() {
  return {{"m", kCount, &Shape::m},
          {"n", kCount, &Shape::n},
          {"k", kCount, &Shape::k},
          {"batch", kCount, &Shape::batch},
          {"transposes", kText,
           [](const Shape& shape) { return text_or_null(transposes_text(shape.transposes)); }},
          {"types", kText, [](const Shape& shape) { return text_or_null(shape.types); }},
          {"grid", [](const Shape& shape) { return extents_or_null(shape.grid); }},
          {"block", [](const Shape& shape) { return extents_or_null(shape.block); }}};
}

ColumnList<Costs> cost_columns() {
  return {
      Column<Costs>("flops", "FLOPS", kFlops, &Costs::flops,
                    {.drop_rank = 3, .hide = Hide::kIfAllUnknown})
          .shown_as(total_flops_cell),
      {"bytes", kBytes, &Costs::bytes},
      rate_column("flops_per_second", "FLOP/S", kFlopRate, &Costs::flop_rate, 1),
      rate_column("bytes_per_second", "BYTES/S", kByteRate, &Costs::byte_rate, 4),
      {"flops_coverage", kShare, [](const Costs& costs) { return costs.flop_rate.coverage(); }},
      {"bytes_coverage", kShare, [](const Costs& costs) { return costs.byte_rate.coverage(); }}};
}

ColumnList<CallSums> call_sum_columns() {
  using Row = CallSums;
  const auto failed = [](const Row& row) { return row.calls.failed; };
  const ColumnList<Row> columns = {
      {"calls", "CALLS", kCount, [](const Row& row) { return row.calls.all; }},
      {"failed", "FAILED", kCount, failed, {.drop_rank = 1, .hide = Hide::kIfAllZero}},
      {"unknown", kCount, [](const Row& row) { return row.calls.unknown; }},
      time_column("total_ns", "TOTAL", &DurationStats::total_ns, 0),
      Column<Row>("self_ns", "SELF", kNanoseconds, &Row::self_ns, {.drop_rank = 3})
          .shown_if_any(self_differs_from_total),
      {"share", "SHARE", kShare, &Row::share, {.drop_rank = 2}},
      time_column("median_ns", "MEDIAN", &DurationStats::median_ns, 3),
      time_column("p95_ns", "P95", &DurationStats::p95_ns, 6),
      time_column("max_ns", "MAX", &DurationStats::max_ns, 5)};
  ColumnList<Costs> costs = cost_columns();
  costs["flops"].title.clear();
  return columns + costs.within<Row>(&Row::costs);
}

ColumnList<LaunchSums> launch_sum_columns() {
  using Row = LaunchSums;
  const ColumnList<Row> columns = {
      {"launches", "LAUNCHES", kCount, &Row::launches, {.drop_rank = 3}},
      {"total_ns", "IN KERNELS", kNanoseconds, &Row::self_ns},
      {"share", "SHARE", kShare, &Row::share, {.drop_rank = 2}}};
  return columns + cost_columns().within<Row>(&Row::costs);
}

}  // namespace kerntap::tool
