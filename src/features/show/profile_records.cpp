// `show` as JSON and CSV.
#include "features/common/short_names.hpp"
#include "features/common/tally_records.hpp"
#include "features/show/profile_parts.hpp"
#include "features/show/show.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"

namespace kerntap::tool {
namespace {

Record resources_record(const Resources& uses, kerntap_backend backend) {
  const bool is_opencl = backend == KERNTAP_BACKEND_OPENCL;
  const std::optional<uint64_t> none;
  return {{"registers", uses.registers},
          {"shared_bytes", is_opencl ? none : uses.shared_bytes},
          {"dynamic_shared_bytes", uses.dynamic_shared_bytes},
          {"local_bytes", is_opencl ? uses.shared_bytes : uses.private_bytes},
          {"private_bytes", is_opencl ? uses.private_bytes : none},
          {"cluster", extents_or_null(uses.cluster)},
          {"max_group_size", uses.max_group_size},
          {"required_group_size", extents_or_null(uses.required_group)},
          {"preferred_multiple", uses.preferred_multiple}};
}

Record occupancy_record(const std::optional<Occupancy>& occupancy) {
  const auto name = [](Occupancy::Limit limit) { return Occupancy::kLimitNames.at(limit); };
  return {{"occupancy", part_of(occupancy, &Occupancy::share)},
          {"blocks_per_multiprocessor", part_of(occupancy, &Occupancy::blocks)},
          {"limited_by", occupancy ? records_of(occupancy->limits, name) : Value()},
          {"waves", part_of(occupancy, &Occupancy::waves)}};
}

Record setup_record(const SetupProfile& row, Names names) {
  const Setup& setup = row.setup;
  Shape shape = setup.sizes;
  shape.grid = setup.geometry.grid;
  shape.block = setup.geometry.block;
  Record record = {
      {"name", long_name(*setup.kernel, names)},
      {"symbol", setup.kernel->symbol},
      {"device", text_or_null(setup.device != nullptr ? &setup.device->name : nullptr)},
      {"library", text_or_null(setup.library)}};
  for (const Record& part :
       {shape_fields(shape), resources_record(setup.resources, setup.kernel->backend),
        occupancy_record(row.occupancy), timed_record(row)}) {
    record = joined(std::move(record), part);
  }
  return with_build(std::move(record), *setup.kernel);
}

Record ceiling_record(const Ceiling& ceiling, bool is_memory) {
  constexpr std::array<std::string_view, 5> kSources = {"given", "device_limits", "tensor_cores",
                                                        "host_benchmark", "best_in_trace"};
  return {{"per_second", ceiling.per_second},
          {"source", kSources.at(static_cast<size_t>(ceiling.source))},
          {"precision", text_or_null(ceiling.precision)},
          {"description", source_text(ceiling, is_memory)}};
}

Record roofline_record(const Roofline& roofline) {
  return {{"flops_per_second", roofline.flops_per_second},
          {"bytes_per_second", roofline.bytes_per_second},
          {"intensity", roofline.intensity()},
          {"ridge", roofline.ridge()},
          {"bound", roofline.is_memory_bound() ? "memory" : "compute"},
          {"share", roofline.share()},
          {"compute", ceiling_record(roofline.compute, false)},
          {"memory", ceiling_record(roofline.memory, true)}};
}

Record bin_record(const Spread::Bin& bin) {
  return {{"from_ns", bin.from_ns}, {"count", bin.count}};
}

List setup_records(const Profile& profile, Names names) {
  return records_of(profile.setups, [names](const auto& row) { return setup_record(row, names); });
}

}  // namespace

std::string profile_json(const Profile& profile, Names names) {
  const Record identity = {{"name", long_name(*profile.definition, names)},
                           {"symbol", profile.definition->symbol},
                           {"backend", read::name_of(profile.backend)},
                           {"kind", profile.is_work() ? "work" : "kernel"}};
  Record totals = timed_record(profile);
  std::erase_if(totals, [](const Field& field) { return field.key == "share"; });
  return json_document(joined(
      joined(with_build(identity, *profile.definition), totals),
      {{"min_ns", part_of(profile.spread, &Spread::min_ns)},
       {"p25_ns", part_of(profile.spread, &Spread::p25_ns)},
       {"p75_ns", part_of(profile.spread, &Spread::p75_ns)},
       {"histogram", records_of(profile.spread.value_or(Spread()).bins, bin_record)},
       {"shapes", setup_records(profile, names)},
       {"launches_in_no_shape", profile.launches_past_limit},
       {"roofline", profile.roofline ? roofline_record(*profile.roofline) : Value()},
       {"other_matches", records_of(profile.other_matches, [names](const read::Kernel* other) {
          return long_name(*other, names) + other->suffix();
        })}}));
}

std::string profile_csv(const Profile& profile, Names names) {
  return csv_table(setup_record({{}, {.kernel = profile.definition}}, names),
                   setup_records(profile, names));
}

}  // namespace kerntap::tool
