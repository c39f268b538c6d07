// The table of kernels and works, and the details that each row opens on.
#include "export/html/allowance.hpp"
#include "export/html/parts.hpp"
#include "features/common/kernel_names.hpp"
#include "features/common/origin_columns.hpp"
#include "features/common/shared_columns.hpp"
#include "output/prose.hpp"

namespace kerntap::tool::html {
namespace {

List lines_data(const LabelledLines& lines) {
  return records_of(lines, [](const auto& line) { return List{line.first, line.second}; });
}

Value histogram_data(const Profile& profile) {
  if (!profile.spread || !profile.time) {
    return {};
  }
  using Bin = Spread::Bin;
  const std::vector<Bin>& bins = profile.spread->bins;
  return Record{{"quantiles", quantiles_text(*profile.spread, *profile.time)},
                {"from_ns", records_of(bins, [](const Bin& bin) { return bin.from_ns; })},
                {"counts", records_of(bins, [](const Bin& bin) { return bin.count; })}};
}

List origin_tables_data(const Profile& profile) {
  List tables;
  for (const Facet facet : {Facet::kLine, Facet::kInnerLine, Facet::kOperator}) {
    ResultTable table = origin_table(profile, facet, {.width = kColumns});
    table.options.lister = "`kerntap show --format json`";
    if (table.options.is_shown) {
      tables.push_back(table_data(std::move(table)));
    }
  }
  return tables;
}

/// The row's main operator and line as people see them, or nulls.
Record origin_cells(const Profile& profile) {
  constexpr size_t kOriginColumns = 36;
  const MainOrigin main = main_origin(profile.origins, profile.self_ns);
  const auto cell = [&main](Facet facet) {
    return main.origin.id(facet) != 0 || main[facet].others > 0
               ? Value(plain_text(facet_cell(main, facet, kOriginColumns)))
               : Value();
  };
  return {{"op", cell(Facet::kOperator)}, {"line", cell(Facet::kLine)}};
}

Record details_data(const Profile& profile, size_t place, KernelNames& names) {
  constexpr size_t kMemberNameColumns = 60;
  return {{"place", place},
          {"headline", bounded(profile_headline(profile))},
          {"origins", origin_tables_data(profile)},
          {"resources", lines_data(resource_lines(profile))},
          {"histogram", histogram_data(profile)},
          {"setups", table_data(setup_table(profile, names, kMemberNameColumns))},
          {"past_limit", past_limit_text(profile)},
          {"roofline",
           profile.roofline ? lines_data(roofline_lines(*profile.roofline)) : Value(kNoRoofline)}};
}

}  // namespace

Record kernels_data(const PageContents& contents, const KernelIndex& index, KernelNames& names) {
  std::map<std::optional<size_t>, const CallSums*> summaries;
  for (const KernelSummary& kernel : contents.summary.kernels) {
    summaries[index.place_of(*kernel.kernel)] = &kernel;
  }
  const ColumnList<CallSums> columns = call_sum_columns();
  Allowance for_rows(kKernelBytes / 2);
  Allowance for_details(kKernelBytes / 2);
  List rows;
  List details;
  size_t left_out = 0;
  bool has_room = true;
  for (size_t place = 0; place < contents.profiles.size(); ++place) {
    const Profile& profile = contents.profiles[place];
    if (is_own_work(profile)) {
      continue;
    }
    const CallSums& timed = summaries.contains(place) ? *summaries[place] : profile;
    if (left_out > 0 ||
        !for_rows.add(
            rows, joined({{"place", place},
                          {"name", index.name_at(place)},
                          {"long_name", bounded(long_label(*profile.definition, names.style()))},
                          {"backend", read::name_of(profile.backend)},
                          {"is_work", profile.is_work()}},
                         joined(columns.record(timed), origin_cells(profile))))) {
      ++left_out;
    } else {
      has_room = has_room && for_details.add(details, details_data(profile, place, names));
    }
  }
  return {{"rows", std::move(rows)}, {"details", std::move(details)}, {"left_out", left_out}};
}

}  // namespace kerntap::tool::html
