#include "output/columnar.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "output/json.hpp"

namespace kerntap::tool {
namespace {

/// Whether values of this unit are stored as indexes into the pool.
bool is_pooled(Unit unit) {
  return unit == Unit::kNone || unit == Unit::kText;
}

bool is_real(Unit unit) {
  return unit == Unit::kShare || unit == Unit::kFlops || unit == Unit::kFlopRate ||
         unit == Unit::kByteRate;
}

std::string_view type_of(Unit unit) {
  if (is_pooled(unit)) {
    return "object";
  }
  if (unit == Unit::kTruth) {
    return "truth";
  }
  return is_real(unit) ? "real" : "whole";
}

}  // namespace

std::string columnar_schema(const AnyColumns& columns, std::optional<size_t> last) {
  List types;
  for (const AnyColumn& column : columns) {
    if (!column.key.empty()) {
      types.emplace_back(List{column.key, type_of(column.unit)});
    }
  }
  return json_text(Record{{"types", std::move(types)}, {"last", last}}) + '\n';
}

void ColumnarBatch::Array::mark_unknown_rows() {
  unknown.resize(std::max(unknown.size(), values.size()), 0);
  unknown.resize(size, 1);
}

void ColumnarBatch::Array::add(int64_t value) {
  if (size != values.size()) {
    mark_unknown_rows();
    unknown.push_back(0);
  }
  values.push_back(value);
  ++size;
}

Record ColumnarBatch::Array::encode(std::string& out) {
  const auto [least, greatest] = std::ranges::minmax(values);
  const auto bits = static_cast<unsigned>(
      std::bit_width(static_cast<uint64_t>(greatest) - static_cast<uint64_t>(least)));
  const unsigned width = bits == 0 ? 0 : std::bit_ceil((bits + 7) / 8);
  // Each distance is copied whole, lowest byte first, and the next one overwrites its upper zeros.
  static_assert(std::endian::native == std::endian::little);
  size_t end = out.size();
  out.resize(end + (values.size() * width) + sizeof(uint64_t));
  for (const int64_t value : values) {
    const uint64_t distance = static_cast<uint64_t>(value) - static_cast<uint64_t>(least);
    std::memcpy(&out[end], &distance, sizeof distance);
    end += width;
  }
  out.resize(end);
  if (size != values.size()) {
    mark_unknown_rows();
    out.append(unknown.begin(), unknown.end());
  }
  return {{"size", size}, {"known", values.size()}, {"least", least}, {"width", width}};
}

ColumnarBatch::ColumnarBatch(const std::vector<Source>& sources) : groups_(1) {
  for (const Source& source : sources) {
    add_column(source.column, source.group);
  }
}

ColumnarBatch::ColumnarBatch(const AnyColumns& columns) : groups_(1) {
  for (const AnyColumn& column : columns) {
    add_column(column, 0);
  }
}

void ColumnarBatch::add_column(const AnyColumn& column, size_t group) {
  groups_.resize(std::max(groups_.size(), group + 1));
  if (!column.key.empty()) {
    groups_[group].columns.push_back({.column = column, .is_real = is_real(column.unit)});
  }
}

bool ColumnarBatch::add(const void* row, int64_t order, std::span<const uint64_t> fingerprints) {
  order_.add(order);
  add_cells(groups_[0], row);
  bool has_new = false;
  for (size_t number = 1; number < groups_.size(); ++number) {
    Group& group = groups_[number];
    const auto next = static_cast<int64_t>(group.index_by_fingerprint.size());
    const auto [entry, is_new] =
        group.index_by_fingerprint.try_emplace(fingerprints[number - 1], next);
    group.indexes.add(entry->second);
    if (is_new) {
      add_cells(group, row);
      has_new = true;
    }
  }
  return has_new;
}

void ColumnarBatch::add_cells(Group& group, const void* row) {
  for (Cells& cells : group.columns) {
    const AnyColumn& column = cells.column;
    const Value value = !column.has_key || column.has_key(row) ? column.value(row) : Value();
    if (value.is_null()) {
      cells.array.add_unknown();
    } else if (is_pooled(column.unit)) {
      cells.array.add(pooled(value));
    } else {
      add_number(cells, value);
    }
  }
}

void ColumnarBatch::add_number(Cells& cells, const Value& value) {
  const Value::Variant& held = value.variant();
  // A column of times or bytes holds whole numbers, until a value turns out to be a real number.
  if (!cells.is_real && std::holds_alternative<double>(held)) {
    cells.is_real = true;
    for (int64_t& earlier : cells.array.values) {
      earlier = std::bit_cast<int64_t>(static_cast<double>(earlier));
    }
  }
  if (cells.is_real) {
    cells.array.add(std::bit_cast<int64_t>(value.number().value_or(0)));
  } else if (const auto* whole = std::get_if<int64_t>(&held)) {
    cells.array.add(*whole);
  } else if (const auto* count = std::get_if<uint64_t>(&held)) {
    cells.is_unsigned |= *count > INT64_MAX;
    cells.array.add(static_cast<int64_t>(*count));
  } else {
    cells.array.add(std::get<bool>(held) ? 1 : 0);
  }
}

/// Returns the value's number in the pool or among the lists, and adds the value if it is new.
int64_t ColumnarBatch::pooled(const Value& value) {  // NOLINT(misc-no-recursion)
  const auto* list = std::get_if<List>(&value.variant());
  if (list != nullptr && !list->empty() &&
      std::holds_alternative<Record>(list->front().variant())) {
    List indexes;
    for (const Value& record : *list) {
      indexes.emplace_back(pooled(record));
    }
    json_ = "list" + json_text(indexes);
    const auto [entry, is_new] =
        index_by_json_.try_emplace(json_, -1 - static_cast<int64_t>(lists_.size()));
    if (is_new) {
      lists_.emplace_back(std::move(indexes));
    }
    return entry->second;
  }
  json_.clear();
  append_json(json_, value);
  const auto [entry, is_new] = index_by_json_.try_emplace(json_, pool_size_ + 1);
  if (is_new) {
    pool_.append(json_).push_back('\n');
    ++pool_size_;
  }
  return entry->second;
}

std::string ColumnarBatch::take() {
  if (order_.size == 0) {
    return "";
  }
  Record header = {{"pool", pool_.size()}, {"lists", std::exchange(lists_, {})}};
  std::string arrays = std::exchange(pool_, {});
  header.push_back({"order", std::exchange(order_, {}).encode(arrays)});
  List groups;
  for (Group& group : std::span(groups_).subspan(1)) {
    groups.emplace_back(std::exchange(group.indexes, {}).encode(arrays));
    group.index_by_fingerprint.clear();
  }
  List columns;
  for (size_t number = 0; number < groups_.size(); ++number) {
    for (Cells& cells : groups_[number].columns) {
      if (Array array = std::exchange(cells.array, {}); !array.values.empty()) {
        columns.emplace_back(Record{{"key", cells.column.key},
                                    {"group", number},
                                    {"is_real", cells.is_real},
                                    {"is_unsigned", cells.is_unsigned},
                                    {"values", array.encode(arrays)}});
      }
    }
  }
  index_by_json_.clear();
  pool_size_ = 0;
  header.push_back({"groups", std::move(groups)});
  header.push_back({"columns", std::move(columns)});
  return json_text(std::move(header)) + '\n' + arrays;
}

}  // namespace kerntap::tool
