#include "run/draft_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <random>
#include <string>
#include <utility>

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".kerntap-";
constexpr std::string_view kDraftSuffix = ".part";

std::atomic<const char*> draft_in_hand = nullptr;

void remove_draft_and_die(int signal) {
  if (const char* draft = draft_in_hand) {
    unlink(draft);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void guard_draft(const fs::path& draft) {
  draft_in_hand = draft.c_str();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    if (std::signal(signal, remove_draft_and_die) == SIG_IGN) {
      std::signal(signal, SIG_IGN);
    }
  }
}

void remove_abandoned_drafts(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(kDraftPrefix) || !name.ends_with(kDraftSuffix)) {
      continue;
    }
    if (const int draft = open(entry->path().c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
        draft >= 0) {
      if (flock(draft, LOCK_EX | LOCK_NB) == 0) {
        unlink(entry->path().c_str());
      }
      close(draft);
    }
  }
}

}  // namespace

DraftFile::DraftFile(fs::path target, mode_t mode) : target_(std::move(target)) {
  const fs::path folder = target_.has_parent_path() ? target_.parent_path() : ".";
  remove_abandoned_drafts(folder);
  // Hosts that share a folder have the same pids.
  hidden_name_ =
      folder / fmt::format("{}{:x}{}", kDraftPrefix, std::random_device()(), kDraftSuffix);
  guard_draft(hidden_name_);
  descriptor_ = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  if (descriptor_ < 0) {
    descriptor_ = open(hidden_name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    is_named_ = descriptor_ >= 0;
  }
  if (descriptor_ >= 0) {
    flock(descriptor_, LOCK_EX | LOCK_NB);
  }
}

DraftFile::~DraftFile() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
  if (is_named_) {
    unlink(hidden_name_.c_str());
  }
  draft_in_hand = nullptr;
}

fs::path DraftFile::path() const {
  return fmt::format("/proc/self/fd/{}", descriptor_);
}

bool DraftFile::publish() {
  // A link cannot replace a file, so even a draft without a name has the hidden one for a moment.
  is_named_ = is_named_ || linkat(AT_FDCWD, path().c_str(), AT_FDCWD, hidden_name_.c_str(),
                                  AT_SYMLINK_FOLLOW) == 0;
  if (!is_named_ || std::rename(hidden_name_.c_str(), target_.c_str()) != 0) {
    return false;
  }
  is_named_ = false;
  return true;
}

}  // namespace kerntap::tool
