// A thin layer over SQLite's C interface, for filling tables.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "output/column.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace kerntap::tool::sqlite {

/// Each function throws DatabaseError.
class Database {
 public:
  explicit Database(const std::filesystem::path& file);

  void execute(const std::string& sql);

 private:
  friend class Rows;
  void check(int status) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

/// Adds rows to a table. A value goes to the table's column that has its key as its name, if there
/// is one, and the other columns are null. Lists and records become JSON.
class Rows {
 public:
  Rows(Database& database, const std::string& table, const AnyColumns& columns = {});

  /// Adds one row, from the fields and from the values that the columns have for `row`.
  void add(const Record& fields, const void* row = nullptr);

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  [[nodiscard]] Statement prepare(const std::string& sql) const;
  [[nodiscard]] int place_of(std::string_view key) const;
  void bind(int place, const Value& value);

  Database& database_;
  std::vector<std::string> names_;
  std::vector<std::pair<int, AnyColumn>> placed_columns_;
  Statement insert_;
};

}  // namespace kerntap::tool::sqlite
