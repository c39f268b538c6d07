#include "export/sqlite/plain_files.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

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

}  // namespace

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

}  // namespace kerntap::tool::sqlite
