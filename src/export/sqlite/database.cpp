#include "export/sqlite/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>

#include "export/exports.hpp"
#include "export/sqlite/plain_files.hpp"
#include "output/json.hpp"
#include "output/text.hpp"

namespace kerntap::tool::sqlite {

Database::Database(const std::filesystem::path& file) : handle_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  // A relative name that begins with `file:` would be taken for a URI.
  const int status = sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, plain_files());
  handle_.reset(opened);
  check(status);
}

void Database::check(int status) const {
  if (status != SQLITE_OK && status != SQLITE_DONE) {
    throw DatabaseError(sqlite3_errmsg(handle_.get()));
  }
}

void Database::execute(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::string quoted(std::string_view name) {
  std::string text = "\"";
  for (const char letter : name) {
    text.append(letter == '"' ? 2 : 1, letter);
  }
  return text + '"';
}

Rows::Rows(Database& database, const std::string& table, const AnyColumns& columns)
    : database_(database), insert_(prepare("SELECT * FROM " + table)) {
  for (int place = 0; place < sqlite3_column_count(insert_.get()); ++place) {
    names_.emplace_back(sqlite3_column_name(insert_.get(), place));
  }
  insert_ = prepare(fmt::format("INSERT INTO {} VALUES ({})", table,
                                fmt::join(std::string(names_.size(), '?'), ",")));
  for (const AnyColumn& column : columns) {
    if (const int place = place_of(column.key); place != 0) {
      placed_columns_.emplace_back(place, column);
    }
  }
}

/// SQLite counts a statement's parameters from 1, so 0 stands for none.
int Rows::place_of(std::string_view key) const {
  const auto name = std::ranges::find(names_, key);
  return name != names_.end() ? static_cast<int>(name - names_.begin()) + 1 : 0;
}

Rows::Statement Rows::prepare(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  database_.check(
      sqlite3_prepare_v2(database_.handle_.get(), sql.c_str(), -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

void Rows::bind(int place, const Value& value) {
  sqlite3_stmt* insert = insert_.get();
  const auto bind_text = [=](const std::string& text) {
    return sqlite3_bind_text64(insert, place, text.data(), text.size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  };
  const auto bind_one = [&]<typename Held>(const Held& held) {
    if constexpr (std::is_same_v<Held, std::monostate>) {
      return SQLITE_OK;
    } else if constexpr (std::is_same_v<Held, std::string>) {
      return bind_text(printable(held, "\t\n\r"));
    } else if constexpr (std::is_same_v<Held, double>) {
      // SQLite would make a NaN null, which stands for unknown.
      return std::isnan(held) ? bind_text("nan") : sqlite3_bind_double(insert, place, held);
    } else if constexpr (std::is_integral_v<Held>) {
      const auto number = static_cast<int64_t>(held);
      return std::is_unsigned_v<Held> && number < 0 ? bind_text(std::to_string(held))
                                                    : sqlite3_bind_int64(insert, place, number);
    } else {
      std::string json;
      append_json(json, value);
      return bind_text(json);
    }
  };
  database_.check(std::visit(bind_one, value.variant()));
}

void Rows::add(const Record& fields, const void* row) {
  for (const auto& [place, column] : placed_columns_) {
    if (!column.has_key || column.has_key(row)) {
      bind(place, column.value(row));
    }
  }
  for (const Field& field : fields) {
    if (const int place = place_of(field.key); place != 0) {
      bind(place, field.value);
    }
  }
  database_.check(sqlite3_step(insert_.get()));
  sqlite3_reset(insert_.get());
  sqlite3_clear_bindings(insert_.get());
}

}  // namespace kerntap::tool::sqlite
