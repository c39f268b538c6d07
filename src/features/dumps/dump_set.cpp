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
std::optional<std::array<uint64_t, 4>> outer_extents(auto& rows) {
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
  const HeldRow* last = &rows.front();
  for (const HeldRow& row : rows | std::views::drop(1)) {
    const size_t axis = first_difference(*last, row);
    ++counts.at(axis);
    if (!close_from(axis + 1) || row.size != last->size) {
      return std::nullopt;
    }
    last = &row;
  }
  return close_from(0) ? std::optional(extents) : std::nullopt;
}

}  // namespace

DumpSet::DumpSet(DumpRows& rows, const DumpQuery& query) : DumpSet(std::make_shared<ValueStore>()) {
  rows.for_each(query, [this](const DumpPiece& piece) { add(piece); });
  sort();
}

void DumpSet::add(const DumpPiece& piece) {
  const auto is_continued = [&](const HeldRow& row) {
    return row.site == piece.row.site &&
           row.offset + (row.size * KERNTAP_TYPE_BYTES(row.site->type)) == store_->size();
  };
  if (piece.first == 0 || rows_.empty() || !is_continued(rows_.back())) {
    rows_.push_back({piece.row, store_->size()});
  }
  rows_.back().size += piece.size();
  store_->append(piece.bytes);
}

void DumpSet::sort() {
  const auto place = [](const HeldRow& row) {
    return std::tuple(row.origin->issued_ns, row.origin->launch, row.origin, row.pass, row.block,
                      row.thread, row.offset);
  };
  if (!std::ranges::is_sorted(rows_, {}, place)) {
    std::ranges::sort(rows_, {}, place);
  }
}

DumpSet LabelReader::read(const std::string& label) {
  if (!ahead_.contains(label)) {
    read_from(label);
  }
  return std::move(ahead_.extract(label).mapped());
}

void LabelReader::read_from(const std::string& label) {
  constexpr uint64_t kMostRows = 500'000;
  const auto store = std::make_shared<ValueStore>();
  ahead_.clear();
  uint64_t all_calls = 0;
  for (auto next = rows_.labels().find(label); next != rows_.labels().end(); ++next) {
    uint64_t calls = 0;
    for (const auto& process : rows_.trace().processes()) {
      calls += process->dumps().calls_of(*next);
    }
    all_calls += calls;
    if (all_calls > kMostRows && !ahead_.empty()) {
      break;
    }
    ahead_.emplace(*next, DumpSet(store)).first->second.rows_.reserve(calls);
  }
  ahead_.emplace(label, DumpSet(store));  // The trace may not have it.
  rows_.for_each(query_, [this](const DumpPiece& piece) {
    if (const auto set = ahead_.find(piece.row.site->label); set != ahead_.end()) {
      set->second.add(piece);
    }
  });
  for (auto& [name, set] : ahead_) {
    set.sort();
  }
}

DumpShape DumpShape::of(std::span<const HeldRow> all, const DumpQuery& query) {
  auto rows = admitted(all, query);
  const DumpSite& site = *rows.front().site;
  uint64_t values = 0;
  for (const HeldRow& row : rows) {
    values += row.size;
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
  const uint64_t elements = rows.front().size;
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
