#include "export/sqlite/database.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "export/exports.hpp"
#include "output/json.hpp"
#include "output/text.hpp"

namespace kerntap::tool::sqlite {
namespace {

struct PlainFile : sqlite3_file {
  int descriptor;
};

int descriptor_of(sqlite3_file* file) {
  return static_cast<PlainFile*>(file)->descriptor;
}

int read_plain(sqlite3_file* file, void* out, int bytes, sqlite3_int64 offset) {
  const auto size = static_cast<size_t>(bytes);
  std::memset(out, 0, size);  // SQLite expects zeros beyond the end of the file.
  const ssize_t got = pread(descriptor_of(file), out, size, offset);
  if (got < 0) {
    return SQLITE_IOERR_READ;
  }
  return got == bytes ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int write_plain(sqlite3_file* file, const void* data, int bytes, sqlite3_int64 offset) {
  errno = ENOSPC;  // What a short write means.
  if (pwrite(descriptor_of(file), data, static_cast<size_t>(bytes), offset) == bytes) {
    return SQLITE_OK;
  }
  return errno == ENOSPC || errno == EDQUOT ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

constexpr sqlite3_io_methods kPlainMethods = {
    .iVersion = 1,
    .xClose =
        [](sqlite3_file* file) {
          return close(descriptor_of(file)) == 0 ? SQLITE_OK : SQLITE_IOERR_CLOSE;
        },
    .xRead = read_plain,
    .xWrite = write_plain,
    .xTruncate =
        [](sqlite3_file* file, sqlite3_int64 size) {
          return ftruncate(descriptor_of(file), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
        },
    .xSync = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xFileSize =
        [](sqlite3_file* file, sqlite3_int64* size) {
          *size = lseek(descriptor_of(file), 0, SEEK_END);
          return *size >= 0 ? SQLITE_OK : SQLITE_IOERR_FSTAT;
        },
    .xLock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock =
        [](sqlite3_file*, int* is_locked) {
          *is_locked = 0;
          return SQLITE_OK;
        },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return 0; }};

int open_plain(sqlite3_vfs* /*plain*/, const char* path, sqlite3_file* file, int flags,
               int* given_flags) {
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0) {
    sqlite3_vfs* usual = sqlite3_vfs_find(nullptr);
    return usual->xOpen(usual, path, file, flags, given_flags);
  }
  const int descriptor = open(path, O_RDWR | O_CLOEXEC);
  static_cast<PlainFile*>(file)->descriptor = descriptor;
  file->pMethods = descriptor >= 0 ? &kPlainMethods : nullptr;
  if (given_flags != nullptr) {
    *given_flags = flags;
  }
  return descriptor >= 0 ? SQLITE_OK : SQLITE_CANTOPEN;
}

/// The name of a SQLite VFS that opens a database by its path as it is, and takes no locks.
///
/// SQLite's own VFS resolves links first, so it cannot write to a file that has no name yet and is
/// known only as /proc/self/fd/N. Temporary files, as for sorting, are still left to that one.
const char* plain_files() {
  static sqlite3_vfs vfs = [] {
    sqlite3_vfs plain = *sqlite3_vfs_find(nullptr);
    plain.zName = "kerntap-plain-files";
    plain.szOsFile = std::max<int>(plain.szOsFile, sizeof(PlainFile));
    plain.xOpen = open_plain;
    plain.xFullPathname = [](sqlite3_vfs*, const char* path, int room, char* out) {
      sqlite3_snprintf(room, out, "%s", path);
      return SQLITE_OK;
    };
    return plain;
  }();
  sqlite3_vfs_register(&vfs, 0);  // Doing so again is harmless.
  return vfs.zName;
}

}  // namespace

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
      return bind_text(json_text(value));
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
