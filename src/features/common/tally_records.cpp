#include "features/common/tally_records.hpp"

#include "features/common/shape_text.hpp"

namespace kerntap::tool {

Value build_of(const read::Kernel& kernel) {
  return text_or_null(kernel.variant.empty() ? kernel.build() : kernel.variant);
}

Record with_build(Record record, const read::Kernel& kernel) {
  record.push_back({"build", build_of(kernel)});
  return record;
}

Record costs_record(const Costs& costs) {
  return {{"flops", std::optional<double>(costs.flops)},
          {"bytes", costs.bytes},
          {"flops_per_second", costs.flop_rate.per_second()},
          {"bytes_per_second", costs.byte_rate.per_second()},
          {"flops_coverage", costs.flop_rate.coverage()},
          {"bytes_coverage", costs.byte_rate.coverage()}};
}

Record timed_record(const CallSums& row) {
  using Stats = DurationStats;
  return joined({{"calls", row.calls.all},
                 {"failed", row.calls.failed},
                 {"unknown", row.calls.unknown},
                 {"total_ns", part_of(row.time, &Stats::total_ns)},
                 {"self_ns", row.self_ns},
                 {"share", row.share},
                 {"median_ns", part_of(row.time, &Stats::median_ns)},
                 {"p95_ns", part_of(row.time, &Stats::p95_ns)},
                 {"max_ns", part_of(row.time, &Stats::max_ns)}},
                costs_record(row.costs));
}

Record shape_fields(const Shape& shape) {
  return {{"m", shape.m},
          {"n", shape.n},
          {"k", shape.k},
          {"batch", shape.batch},
          {"transposes", text_or_null(transposes_text(shape.transposes))},
          {"types", text_or_null(shape.types)},
          {"grid", extents_or_null(shape.grid)},
          {"block", extents_or_null(shape.block)}};
}

}  // namespace kerntap::tool
