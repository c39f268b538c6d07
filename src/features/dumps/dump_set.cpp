#include "features/dumps/dump_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace kerntap::tool {
namespace {

constexpr std::array<std::string_view, 4> kOuterAxes = {"launch", "pass", "block", "thread"};

/// The first of those axes on which two rows differ.
size_t first_difference(const DumpRow& a, const DumpRow& b) {
  const std::array same = {a.origin == b.origin, a.pass == b.pass, a.block == b.block, false};
  return static_cast<size_t>(std::ranges::find(same, false) - same.begin());
}

/// Nothing unless each launch has as many passes as the first, each pass as many blocks, and so on.
std::optional<std::array<uint64_t, 4>> outer_extents(std::span<const HeldRow> rows) {
  std::array<uint64_t, 4> extents{};
  std::array<uint64_t, 4> counts = {1, 1, 1, 1};
  const auto close_from = [&](size_t first) {
    bool even = true;
    for (size_t axis = first; axis < counts.size(); ++axis) {
      even = even && (extents.at(axis) == 0 || extents.at(axis) == counts.at(axis));
      extents.at(axis) = std::exchange(counts.at(axis), 1);
    }
    return even;
  };
  for (size_t index = 1; index < rows.size(); ++index) {
    const size_t axis = first_difference(rows[index - 1], rows[index]);
    ++counts.at(axis);
    if (!close_from(axis + 1) || rows[index].size() != rows.front().size()) {
      return std::nullopt;
    }
  }
  return close_from(0) ? std::optional(extents) : std::nullopt;
}

}  // namespace

DumpSet::DumpSet(DumpRows& rows, const DumpQuery& query) {
  std::vector<size_t> starts;
  rows.for_each(query, [&](const DumpPiece& piece) {
    if (piece.first == 0 || rows_.empty() || rows_.back().site != piece.row.site) {
      rows_.push_back({piece.row});
      starts.push_back(bytes_.size());
    }
    bytes_ += piece.bytes;
  });
  starts.push_back(bytes_.size());
  for (size_t index = 0; index < rows_.size(); ++index) {
    rows_[index].bytes =
        std::string_view(bytes_).substr(starts[index], starts[index + 1] - starts[index]);
  }
  std::ranges::stable_sort(rows_, {}, [](const HeldRow& row) {
    return std::tuple(row.origin->key(), row.origin, row.pass, row.block, row.thread);
  });
}

DumpShape DumpShape::of(std::span<const HeldRow> rows) {
  const DumpSite& site = *rows.front().site;
  uint64_t values = 0;
  for (const HeldRow& row : rows) {
    values += row.size();
    if (row.site->type != site.type) {
      throw DumpError(
          fmt::format("{} is {} at {}:{} and {} at {}:{}; choose with --line or --launch",
                      site.label, format::dump_type_name(site.type), site.file, site.line,
                      format::dump_type_name(row.site->type), row.site->file, row.site->line));
    }
  }
  const auto outer = outer_extents(rows);
  if (!outer) {
    return {.type = site.type, .extents = {values}, .axes = {"value"}, .is_ragged = true};
  }
  DumpShape shape{.type = site.type};
  const auto add = [&shape](std::string_view axis, uint64_t extent) {
    shape.axes.push_back(axis);
    shape.extents.push_back(extent);
  };
  const std::array always = {false, false, site.kind != KERNTAP_DUMP_HOST,
                             site.kind == KERNTAP_DUMP_FRAGMENT};
  for (size_t axis = 0; axis < kOuterAxes.size(); ++axis) {
    if (always.at(axis) || outer->at(axis) > 1) {
      add(kOuterAxes.at(axis), outer->at(axis));
    }
  }
  const uint64_t elements = rows.front().size();
  const uint64_t columns = site.columns();
  if (columns > 0 && elements % columns == 0) {
    add("row", elements / columns);
    add("column", columns);
  } else {
    add("element", elements);
  }
  return shape;
}

std::string DumpShape::text() const {
  if (is_ragged) {
    return tuple_text(extents) +
           ", flat because its launches, passes, blocks or threads differ in size";
  }
  return fmt::format("{}, by {}", tuple_text(extents), fmt::join(axes, ", "));
}

std::string tuple_text(std::span<const uint64_t> extents) {
  return fmt::format("({}{})", fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
}

}  // namespace kerntap::tool
