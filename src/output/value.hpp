// Results as values that JSON and CSV both print.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace kerntap::tool {

/// A template only so that it can come before Value, which holds it.
template <typename Held>
struct FieldOf {         // NOLINT(misc-no-recursion)
  std::string_view key;  ///< Needs no escaping.
  Held value;
};

class Value;
using Field = FieldOf<Value>;
using List = std::vector<Value>;
using Record = std::vector<Field>;

// NOLINTBEGIN(google-explicit-constructor, misc-no-recursion): these read as literals.
/// Null, a truth value, a number, text, a list or a record. An empty optional is null.
class Value {
 public:
  using Variant =
      std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, List, Record>;

  Value() = default;
  Value(std::nullopt_t /*null*/) {}
  Value(std::same_as<bool> auto truth) : variant_(truth) {}
  Value(std::signed_integral auto number) : variant_(int64_t{number}) {}
  template <std::unsigned_integral Number>
    requires(!std::same_as<Number, bool>)
  Value(Number number) : variant_(uint64_t{number}) {}
  Value(double number) : variant_(number) {}
  Value(std::string text) : variant_(std::move(text)) {}
  Value(std::string_view text) : variant_(std::string(text)) {}
  Value(const char* text) : variant_(std::string(text)) {}
  Value(List list) : variant_(std::move(list)) {}
  Value(Record record) : variant_(std::move(record)) {}
  template <typename T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}

  [[nodiscard]] const Variant& variant() const { return variant_; }

 private:
  Variant variant_;
};
// NOLINTEND(google-explicit-constructor, misc-no-recursion)

template <typename Range>
List list_of(const Range& range) {
  return List(range.begin(), range.end());
}

template <typename Range, typename Describe>
List records_of(const Range& range, Describe describe) {
  List list;
  for (const auto& item : range) {
    list.emplace_back(describe(item));
  }
  return list;
}

inline Record joined(Record front, Record back) {
  for (Field& field : back) {
    front.push_back(std::move(field));
  }
  return front;
}

inline std::vector<std::string_view> keys_of(const Record& record) {
  std::vector<std::string_view> keys;
  for (const Field& field : record) {
    keys.push_back(field.key);
  }
  return keys;
}

/// Null if the whole is unknown.
template <typename Whole, typename Part>
Value part_of(const std::optional<Whole>& whole, Part Whole::* part) {
  return whole ? Value((*whole).*part) : Value();
}

/// Null for no extents.
inline Value extents_or_null(const std::vector<uint64_t>& extents) {
  return extents.empty() ? Value() : list_of(extents);
}

/// Null for a null pointer.
inline Value text_or_null(const std::string* text) {
  return text != nullptr ? Value(*text) : Value();
}

/// Null for empty text.
inline Value text_or_null(std::string_view text) {
  return text.empty() ? Value() : Value(text);
}

}  // namespace kerntap::tool
