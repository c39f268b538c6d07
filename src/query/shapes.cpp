#include "query/shapes.hpp"

#include <algorithm>

namespace kerntap::tool {

Shape Shape::of(const read::Launch& launch) {
  const read::Amounts& stated = launch.stated();
  const std::string* types = launch.text(KERNTAP_FACT_TYPES);
  Shape shape{.m = stated.m(),
              .n = stated.n(),
              .k = stated.k(),
              .batch = launch.fact(KERNTAP_FACT_BATCH),
              .transposes = launch.fact(KERNTAP_FACT_TRANSPOSES),
              .types = types != nullptr ? *types : std::string_view()};
  if (!stated.has_sizes() && !launch.is_member) {
    shape.grid = launch.extents(KERNTAP_FACT_GRID_X);
    shape.block = launch.extents(KERNTAP_FACT_BLOCK_X);
  }
  return shape;
}

void ShapeTally::add(const read::Launch& launch) {
  const read::Kernel& definition = definition_of(launch);
  Row& row = rows_[{launch.kernel().backend, definition.key(), Shape::of(launch)}];
  row.definition = &definition;
  add_time(row.timed.self_ns, launch.self_ns());
  row.timed.costs.cover_stated(launch);
  if (!stands_for_call(launch)) {
    return;
  }
  row.timed.calls.add(launch.status);
  if (const auto duration_ns = launch.stated_ns()) {
    row.durations.add(*duration_ns, is_within_same_row(row, launch));
  }
  if (const read::OwnedAmounts* claim = launch.claim()) {
    row.timed.costs.add_stated(*claim, launch.stated_ns());
  }
}

void ShapeTally::take_in(const ShapeTally& other) {
  for (const auto& [key, theirs] : other.rows_) {
    Row& row = rows_[key];
    row.definition = theirs.definition;
    row.timed.add(theirs.timed);
    row.durations.take_in(theirs.durations);
  }
}

bool ShapeTally::is_within_same_row(const Row& row, const read::Launch& launch) {
  if (!launch.recursive && launch.inner_ns == 0) {
    return false;
  }
  const auto [entry, is_new] = timed_until_.try_emplace({&row, launch.recorded_tid});
  if (launch.recursive && !is_new && launch.end_ns() <= entry->second) {
    return true;
  }
  entry->second = launch.end_ns();
  return false;
}

std::vector<ShapeSummary> ShapeTally::finish() {
  std::vector<ShapeSummary> shapes;
  shapes.reserve(rows_.size());
  while (!rows_.empty()) {
    auto node = rows_.extract(rows_.begin());
    Row& row = node.mapped();
    auto& [backend, kernel, shape] = node.key();
    row.timed.time = row.durations.stats();
    shapes.push_back({row.timed, row.definition, backend, std::move(shape)});
  }
  std::ranges::stable_sort(shapes, std::greater(), &ShapeSummary::self_ns);
  return shapes;
}

}  // namespace kerntap::tool
