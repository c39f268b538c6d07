// The values that columns and fields give, which are those of JSON.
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

/// A key and its value. It is a template only so that it can be defined before Value, which holds
/// it.
template <typename Held>
struct FieldOf {         // NOLINT(misc-no-recursion)
  std::string_view key;  ///< Its text must outlive the field, as a literal does.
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
  [[nodiscard]] bool is_null() const { return std::holds_alternative<std::monostate>(variant_); }

  /// The value as a double, if it is a number of any type.
  [[nodiscard]] std::optional<double> number() const {
    if (const auto* whole = std::get_if<int64_t>(&variant_)) {
      return static_cast<double>(*whole);
    }
    if (const auto* whole = std::get_if<uint64_t>(&variant_)) {
      return static_cast<double>(*whole);
    }
    const auto* real = std::get_if<double>(&variant_);
    return real != nullptr ? std::optional(*real) : std::nullopt;
  }

 private:
  Variant variant_;
};
// NOLINTEND(google-explicit-constructor, misc-no-recursion)

template <typename Range>
List list_of(const Range& range) {
  return List(range.begin(), range.end());
}

/// A list of what `describe` gives for each item.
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

/// A member of an optional, or null if the optional is empty.
template <typename Whole, typename Part>
Value part_of(const std::optional<Whole>& whole, Part Whole::* part) {
  return whole ? Value((*whole).*part) : Value();
}

/// The extents as a list, or null if there are none.
inline Value extents_or_null(const std::vector<uint64_t>& extents) {
  return extents.empty() ? Value() : list_of(extents);
}

/// The text, or null for a null pointer.
inline Value text_or_null(const std::string* text) {
  return text != nullptr ? Value(*text) : Value();
}

/// The text, or null if it is empty.
inline Value text_or_null(std::string_view text) {
  return text.empty() ? Value() : Value(text);
}

}  // namespace kerntap::tool
