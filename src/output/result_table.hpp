// A table of a result: its columns, and where its rows come from.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "output/column.hpp"

namespace kerntap::tool {

struct TableOptions {
  /// The key of its rows in the document's JSON. Without one, it is not among the JSON's fields.
  std::string_view key;
  /// Whether its rows are what CSV and JSON lines print. If a document has several main tables,
  /// they must have the same keys, and their rows follow each other.
  bool is_main = false;

  // The rest applies only to the formats for people.
  bool is_shown = true;
  bool has_gap = true;  ///< Whether a blank line comes before it.
  size_t max_rows = SIZE_MAX;
  std::string lister;         ///< The command that lists the rows past `max_rows`, in backticks.
  bool whole_labels = false;  ///< Whether long labels run past the width instead of being cut.
};

/// No value is computed until a printer visits the rows, and none is kept afterwards.
struct ResultTable {
  using Visit = std::function<void(const void* row)>;

  /// `rows` is a range of rows or of pointers to them, or else a function that passes each row to
  /// its argument. A printer may go through them several times. The table keeps an rvalue, but only
  /// refers to an lvalue, so pass a local variable with std::move.
  template <typename Row, typename Rows>
  ResultTable(const ColumnList<Row>& its_columns, Rows&& rows, TableOptions its_options = {})
      : columns(its_columns.erased()), options(std::move(its_options)) {
    struct Holder {
      Rows rows;
    };
    for_each_row =
        [held = std::make_shared<Holder>(Holder{std::forward<Rows>(rows)})](const Visit& visit) {
          if constexpr (std::ranges::range<Rows>) {
            for (const auto& row : held->rows) {
              visit(row_address<Row>(row));
            }
          } else {
            held->rows([&visit](const Row& row) { visit(&row); });
          }
        };
  }

  AnyColumns columns;
  TableOptions options;
  std::function<void(const Visit&)> for_each_row;
};

}  // namespace kerntap::tool
