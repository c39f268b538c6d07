#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "output/value.hpp"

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

/// Adds records to a table. A field goes to the column of its key, if there is one, and the other
/// columns are null. Lists and records become JSON.
class Rows {
 public:
  Rows(Database& database, const std::string& table);

  void add(const Record& record);

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  [[nodiscard]] Statement prepare(const std::string& sql) const;
  void bind(int place, const Value& value);

  Database& database_;
  std::vector<std::string> columns_;
  Statement insert_;
};

}  // namespace kerntap::tool::sqlite
