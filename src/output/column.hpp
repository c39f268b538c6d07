// The description of a result's columns, from which every format prints.
//
// A column has a key for programs (JSON, CSV, SQLite, Python), a title for people (terminal,
// Markdown, the page), a unit, and a getter. With an empty title it is only for programs, and with
// an empty key it is only for people:
//
//     ColumnList<Copy> columns = {
//         {"bytes", "BYTES", Unit::kBytes, &Copy::bytes, {.drop_rank = 1}},
//         {"failed", Unit::kCount, [](const Copy& copy) { return copy.calls.failed; }},
//         {"name", "COPY", Unit::kText, &Copy::name, {.is_label = true}}};
//
// The templates here only check the row's type. The printers see an AnyColumn, which takes its row
// as a pointer to void, so that they are compiled once.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "output/units.hpp"
#include "output/value.hpp"

namespace kerntap::tool {

/// When a table for people leaves a column out because it says nothing.
enum class Hide : uint8_t { kNever, kIfAllUnknown, kIfAllZero, kIfAllAlike };

/// How a column behaves in a table for people.
struct TableHints {
  /// In a narrow terminal, the columns with the highest rank are dropped first. Rank 0 stays.
  int drop_rank = 0;
  Hide hide = Hide::kNever;
  /// The table sorts its columns by this, and otherwise keeps their order. A label with place 0
  /// goes last. Markdown starts with the label and the columns whose place is positive.
  int place = 0;
  /// The label takes the room that the other columns leave. By default it is the last column.
  bool is_label = false;
};

/// A column whose row type has been erased. Column explains the optional functions.
struct AnyColumn {
  template <typename Result, typename... More>
  using OfRow = std::function<Result(const void*, More...)>;

  std::string_view key;  ///< It must outlive the column and its records, as a literal does.
  std::string title;
  Unit unit = Unit::kNone;
  TableHints hints;
  OfRow<Value> value;
  OfRow<std::string> cell;
  OfRow<std::string, size_t> fitted_cell;
  OfRow<bool> has_key;
  OfRow<bool> is_worth_showing;
  OfRow<std::string_view> note;
};

using AnyColumns = std::vector<AnyColumn>;

/// The row's values under their keys.
Record record_of(const AnyColumns& columns, const void* row);

/// Makes the columns take an outer row, in which `inner_of` finds theirs. Where it returns null,
/// their values are unknown.
void redirect(AnyColumns& columns, const AnyColumn::OfRow<const void*>& inner_of);

/// The column with that key or, failing that, with that title. Throws std::logic_error if there is
/// none.
AnyColumn& find_column(AnyColumns& columns, std::string_view name);

/// The address of a row that is given as itself, or through a pointer or an optional.
template <typename Row, typename Given>
const Row* row_address(const Given& given) {
  if constexpr (std::is_convertible_v<const Given*, const Row*>) {
    return &given;
  } else {
    return given ? &*given : nullptr;
  }
}

template <typename Row>
class Column : public AnyColumn {
 public:
  /// `get` is a function of the row or a pointer to its member. It gives anything that makes a
  /// Value. Text is given raw, and each format escapes it.
  template <std::invocable<const Row&> Get>
  Column(std::string_view its_key, std::string its_title, Unit its_unit, Get get,
         TableHints its_hints = {})
      : AnyColumn{its_key, std::move(its_title), its_unit, its_hints,
                  erased<Value>(std::move(get))} {}

  template <std::invocable<const Row&> Get>
  Column(std::string_view its_key, Unit its_unit, Get get)
      : Column(its_key, "", its_unit, std::move(get)) {}

  template <std::invocable<const Row&> Get>
  Column(std::string_view its_key, Get get) : Column(its_key, "", Unit::kNone, std::move(get)) {}

  /// Gives people this text instead of the value in its unit. It is prose; see output/prose.hpp.
  Column shown_as(auto text_of_row) && {
    cell = erased<std::string>(std::move(text_of_row));
    return std::move(*this);
  }

  /// For a label that shortens itself. The function takes the row and the room that the other
  /// columns have left, and the table does not cut its result.
  Column fitted_by(auto text_of_row_in_room) && {
    fitted_cell = erased<std::string, size_t>(std::move(text_of_row_in_room));
    return std::move(*this);
  }

  /// Leaves the key out of a row's JSON object, and its CSV cell empty, unless the test passes.
  Column present_if(auto test) && {
    has_key = erased<bool>(std::move(test));
    return std::move(*this);
  }

  /// Shows the column to people only if some row passes the test.
  Column shown_if_any(auto test) && {
    is_worth_showing = erased<bool>(std::move(test));
    return std::move(*this);
  }

  /// Puts a note below the table if some row passes the test. The note must outlive the column.
  Column noted_if_any(auto test, std::string_view text) && {
    note = erased<std::string_view>([test = std::move(test), text](const Row& row) {
      return std::invoke(test, row) ? text : "";
    });
    return std::move(*this);
  }

 private:
  template <typename Result, typename... More>
  static OfRow<Result, More...> erased(auto function) {
    return [function = std::move(function)](const void* row, More... more) {
      return Result(std::invoke(function, *static_cast<const Row*>(row), more...));
    };
  }
};

/// A column that is only for people, and whose cells are prose. Unit::kText aligns it on the left.
template <typename Row>
Column<Row> prose_column(std::string title, Unit unit, auto text_of_row, TableHints hints = {}) {
  const auto nothing = [](const Row& /*row*/) { return Value(); };
  return Column<Row>("", std::move(title), unit, nothing, hints).shown_as(std::move(text_of_row));
}

// NOLINTBEGIN(google-explicit-constructor): the conversions let lists be joined with a plus sign.
template <typename Row>
class ColumnList {
 public:
  ColumnList() = default;
  ColumnList(std::initializer_list<Column<Row>> columns)
      : columns_(columns.begin(), columns.end()) {}
  ColumnList(const Column<Row>& column) : columns_(1, column) {}

  /// The columns of a base class serve the classes that derive from it.
  template <typename Base>
    requires std::derived_from<Row, Base>
  ColumnList(const ColumnList<Base>& of_base)
      : ColumnList(of_base.template within<Row>([](const Row& row) { return &row; })) {}

  /// The same columns for rows that hold a Row. `part` is a pointer to that member, or a function
  /// that returns a reference or a pointer to it. The part may also be a pointer or an optional,
  /// and its values are unknown where it is missing.
  template <typename Outer, typename Part>
  [[nodiscard]] ColumnList<Outer> within(Part part) const {
    using Found = std::invoke_result_t<Part, const Outer&>;
    static_assert(std::is_lvalue_reference_v<Found> || std::is_pointer_v<Found>);
    ColumnList<Outer> outer;
    outer.columns_ = columns_;
    redirect(outer.columns_, [part = std::move(part)](const void* row) -> const void* {
      return row_address<Row>(std::invoke(part, *static_cast<const Outer*>(row)));
    });
    return outer;
  }

  ColumnList& operator+=(const ColumnList& more) {
    columns_.insert(columns_.end(), more.columns_.begin(), more.columns_.end());
    return *this;
  }
  friend ColumnList operator+(ColumnList front, const ColumnList& back) { return front += back; }

  /// Finds a column by its key or title, so that one use of a shared list can change its hints.
  AnyColumn& operator[](std::string_view name) { return find_column(columns_, name); }

  /// A copy without the columns that have these keys or titles.
  [[nodiscard]] ColumnList without(std::initializer_list<std::string_view> names) const {
    ColumnList rest = *this;
    for (const std::string_view name : names) {
      rest.columns_.erase(rest.columns_.begin() + (&rest[name] - rest.columns_.data()));
    }
    return rest;
  }

  /// A copy that shows people only the columns with these keys or titles. Programs get them all.
  [[nodiscard]] ColumnList showing_only(std::initializer_list<std::string_view> names) const {
    ColumnList copy = *this;
    std::vector<std::string> titles(columns_.size());
    for (const std::string_view name : names) {
      titles[static_cast<size_t>(&copy[name] - copy.columns_.data())] = copy[name].title;
    }
    for (size_t index = 0; index < titles.size(); ++index) {
      copy.columns_[index].title = titles[index];
    }
    return copy;
  }

  /// One row, or a few, as a value that can be nested in another row or in a document's field.
  [[nodiscard]] Record record(const Row& row) const { return record_of(columns_, &row); }
  [[nodiscard]] List records(const auto& rows) const {
    return records_of(rows, [this](const auto& row) { return record(*row_address<Row>(row)); });
  }

  [[nodiscard]] const AnyColumns& erased() const { return columns_; }

 private:
  template <typename Other>
  friend class ColumnList;

  AnyColumns columns_;
};
// NOLINTEND(google-explicit-constructor)

}  // namespace kerntap::tool
