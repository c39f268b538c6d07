// The document that `show` prints.
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "features/common/kernel_names.hpp"
#include "features/common/origin_columns.hpp"
#include "features/common/shared_columns.hpp"
#include "features/show/show.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;

constexpr size_t kMostOthers = 5;
constexpr size_t kMostOriginRows = 10;
constexpr size_t kKindColumns = 9;
constexpr size_t kMemberColumns = 28;
constexpr uint64_t kBarColumns = 40;

void add_section(Document& document, const char* title, std::string lines) {
  if (!lines.empty()) {
    document.paragraph(strong(title));
    document.lines(std::move(lines));
  }
}

/// Puts the labels in one column, and wraps the texts in another.
std::string aligned(const LabelledLines& labelled, size_t width) {
  constexpr size_t kIndent = 28;
  std::string out;
  for (const auto& [label, text] : labelled) {
    std::string lines = wrap(text, std::max(width, 2 * kIndent) - kIndent);
    for (size_t at = lines.find('\n'); at + 1 < lines.size(); at = lines.find('\n', at + 1)) {
      lines.insert(at + 1, kIndent - 2, ' ');
    }
    out += fmt::format("  {:{}}{}", label, kIndent - 2, lines);
  }
  return out;
}

std::string histogram_lines(const std::vector<Spread::Bin>& bins, size_t width) {
  const uint64_t most = std::ranges::max(bins, {}, &Spread::Bin::count).count;
  const uint64_t room = std::min<uint64_t>(kBarColumns, width / 3);
  std::vector<int64_t> edges_ns(bins.size());
  std::ranges::transform(bins, edges_ns.begin(), &Spread::Bin::from_ns);
  const std::vector<std::string> edges = distinct_durations(edges_ns);
  std::string out;
  for (size_t index = 0; bins.size() > 1 && index < bins.size(); ++index) {
    const uint64_t count = bins[index].count;
    out += fmt::format("  from {:>7} {:>10}{}{}\n", edges[index], count_text(count),
                       count > 0 ? "  " : "", std::string(((count * room) + most - 1) / most, '#'));
  }
  return out;
}

void add_heading(Document& document, const Profile& profile, const Style& style) {
  const read::Kernel& definition = *profile.definition;
  document.fields({{"name", long_name(definition, style.names)},
                   {"symbol", definition.symbol},
                   {"backend", read::name_of(profile.backend)},
                   {"kind", profile.is_work() ? "work" : "kernel"}});
  document.fields(kernel_build_column().record(definition));
  document.fields(call_sum_columns().without({"share"}).record(profile));
  // The name is never wrapped, so that it can be copied.
  document.lines(long_label(definition, style.names) + '\n');
  document.sentence(profile_headline(profile));
}

void add_origins(Document& document, const Profile& profile, const Style& style) {
  bool is_first = true;
  for (const Facet facet : {Facet::kLine, Facet::kInnerLine, Facet::kOperator}) {
    ResultTable table = origin_table(profile, facet, style);
    if (table.options.is_shown && std::exchange(is_first, false)) {
      document.paragraph(strong("Launched from"));
      table.options.has_gap = false;
    }
    document.table(std::move(table));
  }
  uint64_t listed = 0;
  for (const OriginTime& one : profile.origins) {
    listed += one.launches;
  }
  if (listed > 0 && listed < profile.calls.all) {
    document.notice(
        "It is launched from too many places to keep them all, so its lines and operators lack "
        "some launches. `kerntap report --by line --name NAME` has the exact sums.");
  }
}

void add_times(Document& document, const Profile& profile, size_t width) {
  const ColumnList<Spread> quantiles = {{"min_ns", kNanoseconds, &Spread::min_ns},
                                        {"p25_ns", kNanoseconds, &Spread::p25_ns},
                                        {"p75_ns", kNanoseconds, &Spread::p75_ns}};
  const ColumnList<Spread::Bin> bins = {{"from_ns", kNanoseconds, &Spread::Bin::from_ns},
                                        {"count", kCount, &Spread::Bin::count}};
  document.fields(quantiles.within<Profile>(&Profile::spread).record(profile));
  document.field("histogram", bins.records(profile.spread.value_or(Spread()).bins));
  if (profile.spread && profile.time) {
    add_section(document, "Times",
                "  " + wrap(quantiles_text(*profile.spread, *profile.time), width) +
                    histogram_lines(profile.spread->bins, width));
  }
}

Record ceiling_record(const Ceiling& ceiling, bool is_memory) {
  return {{"per_second", ceiling.per_second},
          {"source", Ceiling::kSourceNames.at(static_cast<size_t>(ceiling.source))},
          {"precision", text_or_null(ceiling.precision)},
          {"description", source_text(ceiling, is_memory)}};
}

void add_roofline(Document& document, const std::optional<Roofline>& roofline, size_t width) {
  if (!roofline) {
    document.field("roofline", Value());
    document.paragraph(std::string(kNoRoofline));
    return;
  }
  document.field("roofline", Record{{"flops_per_second", roofline->flops_per_second},
                                    {"bytes_per_second", roofline->bytes_per_second},
                                    {"intensity", roofline->intensity()},
                                    {"ridge", roofline->ridge()},
                                    {"bound", roofline->is_memory_bound() ? "memory" : "compute"},
                                    {"share", roofline->share()},
                                    {"compute", ceiling_record(roofline->compute, false)},
                                    {"memory", ceiling_record(roofline->memory, true)}});
  add_section(document, "Roofline", aligned(roofline_lines(*roofline), width));
}

void add_other_matches(Document& document, std::span<const read::Kernel* const> others,
                       KernelNames& names, size_t width) {
  document.field("other_matches", records_of(others, [&names](const read::Kernel* other) {
                   return long_name(*other, names.style()) + other->suffix();
                 }));
  std::string lines;
  for (const read::Kernel* other : others.first(std::min(kMostOthers, others.size()))) {
    lines += fmt::format("  {} {}\n",
                         other->kind == KERNTAP_KIND_WORK ? "work" : read::name_of(other->backend),
                         names.of(*other, std::max(width, 2 * kKindColumns) - kKindColumns));
  }
  if (others.size() > kMostOthers) {
    lines += fmt::format("  … and {} more\n", count_text(others.size() - kMostOthers));
  }
  add_section(document, "The name also matches:", std::move(lines));
}

}  // namespace

ResultTable origin_table(const Profile& profile, Facet facet, const Style& style) {
  const bool is_telling = std::ranges::any_of(profile.origins, [facet](const OriginTime& one) {
    return facet == Facet::kInnerLine ? one.origin.inner != one.origin.site
                                      : one.origin.id(facet) != 0;
  });
  ColumnList<OriginRow> columns = origin_row_columns(facet, style);
  if (facet != Facet::kOperator) {
    columns += function_column(facet, style, {.drop_rank = 2, .place = 6});
  }
  return {columns,
          origin_rows(facet, profile.origins, profile.self_ns),
          {.key = origin_table_key(facet),
           .is_shown = is_telling,
           .max_rows = kMostOriginRows,
           .lister = "`--format json`"}};
}

Document profile_document(const Profile& profile, KernelNames& names, const Style& style) {
  Document document;
  add_heading(document, profile, style);
  add_origins(document, profile, style);
  add_section(document, "Resources", aligned(resource_lines(profile), style.width));
  add_times(document, profile, style.width);
  document.table(setup_table(profile, names, kMemberColumns));
  document.field("launches_in_no_shape", profile.launches_past_limit);
  document.notice(past_limit_text(profile));
  add_roofline(document, profile.roofline, style.width);
  add_other_matches(document, profile.other_matches, names, style.width);
  if (profile.is_among_too_many) {
    document.notice(
        "The name matches so many kernels that only those with the most time were kept, and these "
        "figures may lack some launches. Give the kernel's own name to see them all.");
  }
  return document;
}

}  // namespace kerntap::tool
