#pragma once

namespace kerntap::tool::sqlite {

/// The name of a SQLite VFS that opens a database by its path as it is, and takes no locks.
///
/// SQLite's own VFS resolves links first, so it cannot write to a file that has no name yet and is
/// known only as /proc/self/fd/N. Temporary files, as for sorting, are still left to that one.
const char* plain_files();

}  // namespace kerntap::tool::sqlite
