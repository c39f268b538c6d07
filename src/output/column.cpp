#include "output/column.hpp"

#include <algorithm>
#include <stdexcept>

namespace kerntap::tool {
namespace {

template <typename Result, typename... More>
void redirect_one(AnyColumn::OfRow<Result, More...>& function,
                  const AnyColumn::OfRow<const void*>& inner_of, const Result& if_missing) {
  if (function) {
    function = [of_inner = std::move(function), inner_of, if_missing](const void* row,
                                                                      More... more) {
      const void* inner = inner_of(row);
      return inner != nullptr ? of_inner(inner, more...) : if_missing;
    };
  }
}

}  // namespace

Record record_of(const AnyColumns& columns, const void* row) {
  Record record;
  record.reserve(columns.size());
  for (const AnyColumn& column : columns) {
    if (!column.key.empty() && (!column.has_key || column.has_key(row))) {
      record.push_back({column.key, column.value(row)});
    }
  }
  return record;
}

void redirect(AnyColumns& columns, const AnyColumn::OfRow<const void*>& inner_of) {
  for (AnyColumn& column : columns) {
    redirect_one(column.value, inner_of, Value());
    redirect_one(column.cell, inner_of, std::string(kUnknownText));
    redirect_one(column.fitted_cell, inner_of, std::string(kUnknownText));
    redirect_one(column.has_key, inner_of, false);
    redirect_one(column.is_worth_showing, inner_of, false);
    redirect_one(column.note, inner_of, std::string_view());
  }
}

AnyColumn& find_column(AnyColumns& columns, std::string_view name) {
  auto found = std::ranges::find(columns, name, &AnyColumn::key);
  if (found == columns.end()) {
    found = std::ranges::find(columns, name, &AnyColumn::title);
  }
  if (found == columns.end()) {
    throw std::logic_error("there is no column " + std::string(name));
  }
  return *found;
}

}  // namespace kerntap::tool
