// The table of a profile's setups.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "features/common/kernel_names.hpp"
#include "features/common/shape_text.hpp"
#include "features/common/shared_columns.hpp"
#include "features/show/show.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;
using Row = SetupProfile;

constexpr size_t kMostShownRows = 20;

TableHints if_any_known(int drop_rank = 0) {
  return {.drop_rank = drop_rank, .hide = Hide::kIfAllUnknown};
}

ColumnList<Setup> identity_columns(Names names) {
  return {{"name", kText, [names](const Setup& setup) { return long_name(*setup.kernel, names); }},
          {"symbol", kText, [](const Setup& setup) { return setup.kernel->symbol; }},
          {"device", kText,
           [](const Setup& setup) {
             return setup.device != nullptr ? Value(setup.device->name) : Value();
           }},
          {"library", kText, [](const Setup& setup) { return text_or_null(setup.library); }}};
}

template <typename Holder>
Column<Holder> extents_column(std::string_view key, std::vector<uint64_t> Holder::* extents) {
  return {key, [extents](const Holder& holder) { return extents_or_null(holder.*extents); }};
}

/// The keys of the memories follow the back end's own terms, in which "local" has two meanings.
ColumnList<Resources> resource_columns(const BackendTraits& traits) {
  const auto memory = [&traits](std::string_view key) {
    return Column<Resources>(key, kBytes, [key, &traits](const Resources& uses) {
      if (key.starts_with(traits.group_memory)) {
        return uses.shared_bytes;
      }
      return key.starts_with(traits.thread_memory) ? uses.private_bytes : std::nullopt;
    });
  };
  std::string title(traits.group_memory);
  std::ranges::transform(title, title.begin(), [](char letter) { return std::toupper(letter); });
  constexpr Hide kIfAlike = Hide::kIfAllAlike;
  return {
      {"registers", "REGISTERS", kCount, &Resources::registers, {.drop_rank = 5, .hide = kIfAlike}},
      {"", title, kCount, &Resources::shared_bytes, {.drop_rank = 2, .hide = kIfAlike}},
      memory("shared_bytes"),
      {"dynamic_shared_bytes", kBytes, &Resources::dynamic_shared_bytes},
      memory("local_bytes"),
      memory("private_bytes"),
      extents_column("cluster", &Resources::cluster),
      {"max_group_size", kCount, &Resources::max_group_size},
      extents_column("required_group_size", &Resources::required_group),
      {"preferred_multiple", kCount, &Resources::preferred_multiple}};
}

ColumnList<Occupancy> occupancy_columns() {
  const auto limit_names = [](const Occupancy& occupancy) {
    return records_of(occupancy.limits,
                      [](auto limit) { return Occupancy::kLimitNames.at(limit); });
  };
  const auto waves_text = [](const Occupancy& occupancy) {
    return occupancy.waves < 0.005 ? "<0.01" : fmt::format("{:.2f}", occupancy.waves);
  };
  return {{"occupancy", "OCCUPANCY", kShare, &Occupancy::share, if_any_known()},
          {"blocks_per_multiprocessor", "BLOCKS/SM", kCount, &Occupancy::blocks, if_any_known(6)},
          {"limited_by", limit_names},
          Column<Occupancy>("waves", "WAVES", kNone, &Occupancy::waves, if_any_known())
              .shown_as(waves_text),
          prose_column<Occupancy>("LIMITED BY", kText, &Occupancy::limits_text, if_any_known())};
}

/// People see fewer of these columns than in a report, and see them before the others.
ColumnList<Row> time_columns() {
  ColumnList<Row> columns = call_sum_columns().showing_only(
      {"calls", "share", "median_ns", "p95_ns", "flops_per_second"});
  for (const auto& [key, drop_rank] : {std::pair("calls", 0),
                                       {"share", 4},
                                       {"median_ns", 0},
                                       {"p95_ns", 7},
                                       {"flops_per_second", 3}}) {
    columns[key].hints.drop_rank = drop_rank;
    columns[key].hints.place = -1;
  }
  return columns;
}

ColumnList<Setup> label_columns(const Profile& profile, KernelNames& names, size_t member_columns) {
  const auto geometry = [](const Setup& setup) {
    return text_or_null(
        geometry_text(setup.geometry.grid, setup.geometry.block, setup.kernel->backend));
  };
  const auto sizes = [](const Setup& setup) {
    const std::string text = sizes_text(setup.sizes);
    return text.empty() ? kUnknownText : text;
  };
  const auto member = [&names, member_columns](const Setup& setup) {
    return literal(names.of(*setup.kernel, member_columns));
  };
  ColumnList<Setup> columns = {
      {"", "GEOMETRY", kText, geometry, if_any_known(profile.is_work() ? 2 : 0)},
      prose_column<Setup>("SIZES", kText, sizes, if_any_known())};
  return profile.is_work() ? columns + prose_column<Setup>("KERNEL", kText, member) : columns;
}

}  // namespace

ResultTable setup_table(const Profile& profile, KernelNames& names, size_t member_columns) {
  const ColumnList<Geometry> geometry = {extents_column("grid", &Geometry::grid),
                                         extents_column("block", &Geometry::block)};
  const ColumnList<Setup> setup =
      identity_columns(names.style()) +
      shape_columns().without({"grid", "block"}).within<Setup>(&Setup::sizes) +
      geometry.within<Setup>(&Setup::geometry) +
      resource_columns(traits_of(profile.backend)).within<Setup>(&Setup::resources);
  const ColumnList<Setup> last = label_columns(profile, names, member_columns) +
                                 kernel_build_column().within<Setup>(&Setup::kernel);
  return {setup.within<Row>(&Row::setup) + occupancy_columns().within<Row>(&Row::occupancy) +
              time_columns() + last.within<Row>(&Row::setup),
          profile.setups,
          {.key = "shapes",
           .is_main = true,
           .max_rows = kMostShownRows,
           .lister = "`kerntap show --format csv`",
           .whole_labels = true}};
}

}  // namespace kerntap::tool
