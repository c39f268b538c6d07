#include "features/log/attribute_columns.hpp"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <set>
#include <string>

#include "features/log/builds.hpp"
#include "features/log/events.hpp"
#include "features/log/launch_columns.hpp"
#include "output/shown_table.hpp"
#include "output/text.hpp"
#include "read/attributes.hpp"

namespace kerntap::tool {
namespace {

Unit unit_of(const read::Attribute& attribute) {
  if (attribute.type == KERNTAP_ATTRIBUTE_TEXT || attribute.type == KERNTAP_ATTRIBUTE_BLOB) {
    return Unit::kText;
  }
  if (attribute.type == KERNTAP_ATTRIBUTE_FLAG) {
    return Unit::kTruth;
  }
  if (attribute.unit == "ns") {
    return Unit::kNanoseconds;
  }
  return attribute.unit == "bytes" ? Unit::kBytes : Unit::kInteger;
}

Value value_in_column(const read::Attribute& attribute, const read::Launch& launch) {
  const auto convert = []<typename Held>(Held held) {
    if constexpr (std::is_same_v<Held, std::monostate>) {
      return Value();
    } else {
      return Value(std::move(held));
    }
  };
  return std::visit(convert, read::value_of(attribute, launch));
}

/// SQLite ignores case in the names of columns.
std::string in_lower_case(std::string_view key) {
  std::string lower(key);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return lower;
}

/// Python puts the keys of launches, events and builds into one frame. SQLite and `blame` add a
/// few.
std::set<std::string> reserved_keys() {
  std::set<std::string> keys = {"", "process", "kernel", "role"};
  read::CallSites sites;
  for (const LaunchColumn& one : built_in_launch_columns(Names::kFull, sites)) {
    keys.emplace(one.column.key);
  }
  for (const AnyColumns& columns : {event_columns().erased(), build_columns().erased()}) {
    for (const AnyColumn& column : columns) {
      keys.emplace(column.key);
    }
  }
  return keys;
}

/// A record refers to its keys, and may outlive the columns that made it.
std::string_view lasting(const std::string& key) {
  static std::mutex mutex;
  static std::set<std::string> keys;
  const std::scoped_lock lock(mutex);
  return *keys.insert(key).first;
}

}  // namespace

std::vector<Column<read::Launch>> attribute_columns(const read::Trace& trace) {
  std::vector<Column<read::Launch>> columns;
  std::set<std::string> taken;
  for (const read::Attribute& attribute : read::attributes_of(trace)) {
    if (taken.empty()) {
      taken = reserved_keys();
    }
    std::string key = printable(attribute.name);
    while (!taken.insert(in_lower_case(key)).second) {
      key += '_';
    }
    const auto get = [attribute](const read::Launch& launch) {
      return value_in_column(attribute, launch);
    };
    Column<read::Launch> column(lasting(key), unit_of(attribute), get);
    if (column.unit == Unit::kInteger && !attribute.unit.empty()) {
      // No Unit stands for this one, so people see it after the bare number.
      column = std::move(column).shown_as(
          [get, unit = printable(attribute.unit)](const read::Launch& launch) {
            return text_in_unit(get(launch), Unit::kInteger) + ' ' + unit;
          });
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

}  // namespace kerntap::tool
