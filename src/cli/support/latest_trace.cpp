#include "cli/support/latest_trace.hpp"

#include <cstdlib>
#include <limits>
#include <optional>

#include "read/error.hpp"
#include "read/file/manifest.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

/// A symbolic link to the last recorded trace. Empty if the user has no home.
fs::path latest_link() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state != nullptr && *state == '/') {
    return fs::path(state) / "kerntap/latest";
  }
  return home != nullptr && *home == '/' ? fs::path(home) / ".local/state/kerntap/latest"
                                         : fs::path();
}

/// Returns nothing for a trace that cannot be read, such as another user's or a newer version's.
std::optional<read::Manifest> readable_manifest(const fs::path& folder) {
  try {
    return read::Manifest::load(folder);
  } catch (const read::TraceError&) {
    return std::nullopt;
  }
}

}  // namespace

fs::path choose_trace(const std::string& given) {
  if (!given.empty()) {
    return given;
  }
  fs::path latest;
  int64_t latest_ns = std::numeric_limits<int64_t>::min();
  const auto consider = [&](const fs::path& folder, bool only_if_from_here) {
    const auto manifest = readable_manifest(folder);
    if (manifest && manifest->start_unix_ns > latest_ns &&
        (!only_if_from_here || manifest->directory == fs::current_path())) {
      latest = folder;
      latest_ns = manifest->start_unix_ns;
    }
  };
  std::error_code ignored;
  consider(".", false);
  for (const fs::directory_entry& entry : fs::directory_iterator(".", ignored)) {
    consider(entry.path().filename(), false);
  }
  consider(fs::read_symlink(latest_link(), ignored), true);
  if (latest.empty()) {
    throw Failure(
        "no trace in this directory; name one, or record one with `kerntap run -- PROGRAM`");
  }
  return latest;
}

fs::path choose_whole_trace(const std::string& given) {
  const fs::path folder = choose_trace(given);
  const auto excerpt = read::Manifest::load(folder).value_or(read::Manifest()).excerpt;
  if (excerpt && !given.empty()) {
    throw Failure(given + " has only what `kerntap time` saved; the job's own trace is " +
                  excerpt->source);
  }
  return excerpt ? fs::path(excerpt->source) : folder;
}

void remember_latest_trace(const fs::path& folder) {
  // It is only a convenience, so a home that cannot be written is no error.
  const fs::path link = latest_link();
  std::error_code ignored;
  fs::create_directories(link.parent_path(), ignored);
  fs::remove(link, ignored);
  fs::create_directory_symlink(fs::absolute(folder), link, ignored);
}

}  // namespace kerntap::tool
