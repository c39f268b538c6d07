#include "cli/support/latest_trace.hpp"

#include <cstdlib>
#include <optional>
#include <utility>

#include "read/error.hpp"
#include "read/file/file.hpp"
#include "read/file/manifest.hpp"
#include "read/process.hpp"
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

/// The trace for which `rank` gives the most, of those in this directory or recorded from it.
fs::path best_trace(const auto& rank) {
  fs::path best;
  std::optional<decltype(rank(best, read::Manifest()))> best_rank;
  const auto consider = [&](const fs::path& folder, bool only_if_from_here) {
    const auto manifest = readable_manifest(folder);
    if (!manifest || (only_if_from_here && manifest->directory != fs::current_path())) {
      return;
    }
    if (const auto own = rank(folder, *manifest); own > best_rank) {
      best = folder;
      best_rank = own;
    }
  };
  std::error_code ignored;
  consider(".", false);
  for (const fs::directory_entry& entry : fs::directory_iterator(".", ignored)) {
    consider(entry.path().filename(), false);
  }
  consider(fs::read_symlink(latest_link(), ignored), true);
  if (best.empty()) {
    throw Failure(
        "no trace in this directory; name one, or record one with `kerntap run -- PROGRAM`");
  }
  return best;
}

fs::path whole_trace(const fs::path& folder) {
  const auto excerpt = read::Manifest::load(folder).value_or(read::Manifest()).excerpt;
  return excerpt ? fs::path(excerpt->source) : folder;
}

int64_t began_unix_ns(const fs::path& /*folder*/, const read::Manifest& manifest) {
  return format::wrapping_add(manifest.start_unix_ns,
                              manifest.excerpt ? manifest.excerpt->issue_times.start_ns : 0);
}

}  // namespace

fs::path choose_trace(const std::string& given) {
  return given.empty() ? best_trace(began_unix_ns) : fs::path(given);
}

fs::path choose_light_job(const std::string& given) {
  const auto rank = [](const fs::path& folder, const read::Manifest& manifest) {
    const bool is_running =
        manifest.light && read::File(folder / read::Manifest::kFileName).is_locked();
    return std::pair(is_running, began_unix_ns(folder, manifest));
  };
  return given.empty() ? whole_trace(best_trace(rank)) : choose_whole_trace(given);
}

fs::path choose_whole_trace(const std::string& given) {
  fs::path folder = whole_trace(choose_trace(given));
  if (!given.empty() && folder != given) {
    throw Failure(given + " has only what `kerntap time` saved; the job's own trace is " +
                  folder.string());
  }
  return folder;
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
