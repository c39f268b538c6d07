#include "features/common/origin_columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "features/common/shared_columns.hpp"
#include "output/prose.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;

constexpr size_t kLeastFacetColumns = 12;
constexpr size_t kMostFacetColumns = 80;

const char* facet_title(Facet facet) {
  constexpr std::array kTitles = {"LINE", "INNER LINE", "OPERATOR", "KERNEL"};
  return kTitles.at(static_cast<size_t>(facet));
}

/// An inner line says something only where it is not the line itself.
bool is_telling(const MainOrigin& main, Facet facet) {
  return facet == Facet::kInnerLine ? main.origin.inner != main.origin.site
                                    : main.origin.id(facet) != 0 || main[facet].others > 0;
}

/// A long name loses its namespace before its middle.
std::string operator_text(const std::string& op, size_t width) {
  const std::string text = printable(op);
  const size_t scope = text.find("::");
  const bool drops_scope = display_width(text) > width && scope != std::string::npos;
  return elide(drops_scope ? text.substr(scope + 2) : text, width);
}

ColumnList<read::Site> site_keys() {
  using read::Site;
  return {{"file", kText, [](const Site& site) { return text_or_null(site.file); }},
          {"line", kInteger, &Site::line},
          {"function", kText, [](const Site& site) { return text_or_null(site.function); }}};
}

/// The keys that name a row's own facet, and the label that people see for it.
ColumnList<OriginRow> own_facet_columns(Facet facet) {
  using Row = OriginRow;
  const auto label = [facet](const Row& row, size_t room) -> std::string {
    if (row.main.origin.id(facet) == 0) {
      return facet == Facet::kOperator ? "(no operator)" : "(no line)";
    }
    return facet_cell(row.main, facet, room);
  };
  const auto whole_label = [label](const Row& row) { return label(row, kMostFacetColumns); };
  const ColumnList<Row> shown =
      prose_column<Row>(facet_title(facet), kText, whole_label,
                        {.place = facet == Facet::kOperator ? 1 : 5, .is_label = true})
          .fitted_by(label);
  if (facet == Facet::kOperator) {
    return shown + Column<Row>("op", kText,
                               [](const Row& row) { return text_or_null(row.main.origin.op); });
  }
  return shown +
         site_keys().within<Row>([facet](const Row& row) { return row.main.origin.line(facet); });
}

}  // namespace

size_t room_for_name(const Style& style, size_t parts) {
  return style.format == Format::kMarkdown
             ? kMostFacetColumns
             : std::clamp(style.width / parts, kLeastFacetColumns, kMostFacetColumns);
}

Value site_value(const read::Site* site) {
  static const ColumnList<read::Site> keys = site_keys();
  return site != nullptr ? keys.record(*site) : Value();
}

std::string place_text(const read::Site& site, size_t width) {
  std::string whole = printable(site.place.empty() ? site.function : site.place);
  if (display_width(whole) <= width) {
    return whole;
  }
  const size_t slash = whole.rfind('/');
  std::string name = whole.substr(slash + 1);
  // A name such as `__init__.py` says nothing without its folder.
  const size_t folder = name.starts_with("__") && slash > 0 ? whole.rfind('/', slash - 1) : slash;
  for (const size_t cut : {folder, slash}) {
    if (cut != std::string::npos && display_width(whole.substr(cut)) < width) {
      return "…" + whole.substr(cut);
    }
  }
  if (display_width(name) <= width) {
    return name;
  }
  // The file's own name is cut last, and its line's number or its address never.
  const size_t number = std::min(name.find_last_of(":+"), name.size());
  const size_t room = width - std::min(width, name.size() - number);
  return room > 1 ? elide_end(name.substr(0, number), room) + name.substr(number)
                  : elide(name, width);
}

std::string facet_cell(const MainOrigin& main, Facet facet, size_t width) {
  const size_t others = main[facet].others;
  const std::string more = others > 0 ? fmt::format(" +{}", others) : "";
  const size_t room = width - std::min(width - 1, more.size());
  if (const read::Site* site = main.origin.line(facet)) {
    return literal(place_text(*site, room)) + more;
  }
  const char* none = others > 0 ? "(none)" : kUnknownText;
  const bool has_op = facet == Facet::kOperator && main.origin.op != nullptr;
  return (has_op ? literal(operator_text(*main.origin.op, room)) : none) + more;
}

Column<MainOrigin> facet_column(Facet facet, const Style& style, TableHints hints) {
  // An inner line has its package's name, and appears only where there is room to spare.
  const size_t width = room_for_name(style, facet == Facet::kInnerLine ? 4 : 5);
  return prose_column<MainOrigin>(
             facet_title(facet), kText,
             [=](const MainOrigin& main) { return facet_cell(main, facet, width); }, hints)
      .shown_if_any([facet](const MainOrigin& main) { return is_telling(main, facet); })
      .noted_if_any([facet](const MainOrigin& main) { return main[facet].others > 0; },
                    kOthersNote);
}

ColumnList<MainOrigin> main_origin_keys() {
  using Row = MainOrigin;
  const auto share = [](Facet facet) {
    return [facet](const Row& row) {
      return row.origin.id(facet) != 0 ? row[facet].share : std::nullopt;
    };
  };
  const auto others = [](Facet facet) {
    return [facet](const Row& row) {
      return is_telling(row, facet) ? Value(row[facet].others) : Value();
    };
  };
  return {{"site", [](const Row& row) { return site_value(row.origin.site); }},
          {"site_share", kShare, share(Facet::kLine)},
          {"other_sites", kCount, others(Facet::kLine)},
          {"inner_site", [](const Row& row) { return site_value(row.origin.inner); }},
          {"op", kText, [](const Row& row) { return text_or_null(row.origin.op); }},
          {"op_share", kShare, share(Facet::kOperator)},
          {"other_ops", kCount, others(Facet::kOperator)}};
}

ColumnList<OriginRow> origin_row_columns(Facet facet, const Style& style) {
  using Row = OriginRow;
  // A line that only copies has spent no time in kernels, which is not the same as an unknown time.
  const auto total = [](const Row& row) { return row.launches == 0 ? 0 : row.self_ns; };
  const auto total_cell = [](const Row& row) {
    return row.launches == 0 ? "(copies)" : duration_text(row.self_ns);
  };
  ColumnList<Row> columns = own_facet_columns(facet);
  columns += {{"calls", "LAUNCHES", kCount, &Row::launches, {.drop_rank = 2}},
              Column<Row>("total_ns", "TOTAL", kNanoseconds, total).shown_as(total_cell),
              {"share", "SHARE", kShare, &Row::share}};

  ColumnList<MainOrigin> beside;
  if (facet == Facet::kOperator) {
    beside = main_origin_keys().without({"op", "op_share", "other_ops"}) +
             facet_column(Facet::kLine, style, {.drop_rank = 1, .place = 3});
  } else {
    beside = main_origin_keys().without({"site", "site_share", "other_sites", "inner_site"}) +
             facet_column(Facet::kOperator, style, {.drop_rank = 1, .place = 1});
  }
  return columns + beside.within<Row>(&Row::main);
}

Column<OriginRow> function_column(Facet facet, const Style& style, TableHints hints) {
  const auto cell = [facet, width = room_for_name(style, 4)](const OriginRow& row) -> std::string {
    const read::Site* site = row.main.origin.line(facet);
    return site == nullptr || site->function.empty()
               ? kUnknownText
               : literal(elide(printable(site->function), width));
  };
  hints.hide = Hide::kIfAllUnknown;
  return prose_column<OriginRow>("FUNCTION", kText, cell, hints);
}

std::string_view origin_table_key(Facet facet) {
  constexpr std::array kKeys = {"lines", "inner_lines", "ops", "kernels"};
  return kKeys.at(static_cast<size_t>(facet));
}

std::string origin_phrase(const Origin& origin) {
  std::string op = origin.op != nullptr ? elide(printable(*origin.op), kMostFacetColumns) : "";
  if (origin.site == nullptr) {
    return op;
  }
  std::string details = std::move(op);
  if (origin.inner != nullptr && origin.inner != origin.site) {
    details +=
        (details.empty() ? "through " : " in ") + place_text(*origin.inner, kMostFacetColumns);
  }
  const std::string place = place_text(*origin.site, kMostFacetColumns);
  return details.empty() ? place : fmt::format("{} ({})", place, details);
}

}  // namespace kerntap::tool
