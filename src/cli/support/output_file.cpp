#include "cli/support/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <optional>
#include <random>
#include <utility>

#include "read/trace.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".kerntap-";
constexpr std::string_view kDraftSuffix = ".part";

/// The hidden name of the present draft, for the signal handler.
std::atomic<const char*> draft_in_hand = nullptr;

void remove_draft_and_die(int signal) {
  if (const char* draft = draft_in_hand) {
    unlink(draft);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Makes the usual signals to stop remove the draft first, unless they are being ignored.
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

/// The descriptor's number, if the path leads into /proc/self/fd, as /dev/stdout does. The file
/// behind it may be a log that others write to, so it must not be replaced.
std::optional<int> own_descriptor(const fs::path& path) {
  std::error_code ignored;
  const std::string name = path.filename();
  int number = 0;
  const bool is_number =
      std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc();
  return is_number && fs::equivalent(path.parent_path(), "/proc/self/fd", ignored)
             ? std::optional(number)
             : std::nullopt;
}

/// Follows symbolic links to their end. The file there need not exist.
fs::path end_of_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && !own_descriptor(path) && fs::is_symlink(path, ignored);
       ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

/// The file that an output is written to until it is whole. Where a function fails, errno has the
/// cause.
///
/// A draft has no name, so it vanishes with its process however that ends. Some file systems, such
/// as NFS, cannot make such a file. There the draft has a hidden name, and its process holds a lock
/// on it. A draft that nobody has locked was left by a killed process, and the next draft in that
/// folder removes it.
class OutputFile::Draft {
 public:
  /// Makes a draft beside `target`. The umask applies to `mode`.
  Draft(fs::path target, mode_t mode) : target_(std::move(target)) {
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

  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (descriptor_ >= 0) {
      close(descriptor_);
    }
    if (is_named_) {
      unlink(hidden_name_.c_str());
    }
    draft_in_hand = nullptr;
  }

  /// It is negative if the draft could not be made.
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// A path by which this process can open the draft again.
  [[nodiscard]] fs::path path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

  /// Gives the draft the target's name, in place of any file that has it.
  [[nodiscard]] bool publish() {
    // A link cannot replace a file, so even a draft without a name has the hidden one for a moment.
    is_named_ = is_named_ || linkat(AT_FDCWD, path().c_str(), AT_FDCWD, hidden_name_.c_str(),
                                    AT_SYMLINK_FOLLOW) == 0;
    if (!is_named_ || std::rename(hidden_name_.c_str(), target_.c_str()) != 0) {
      return false;
    }
    is_named_ = false;
    return true;
  }

 private:
  fs::path target_;
  fs::path hidden_name_;
  int descriptor_ = -1;
  bool is_named_ = false;
};

OutputFile::OutputFile(const std::string& path, Readers readers) : name_(path) {
  if (path == "-") {
    throw Failure("cannot write to -; name a file, or /dev/stdout");
  }
  std::signal(SIGXFSZ, SIG_IGN);
  std::error_code ignored;
  const fs::path target = end_of_links(path);
  const fs::file_status before = fs::status(path, ignored);
  if (const std::optional<int> own = own_descriptor(target)) {
    stream_ = fdopen(fcntl(*own, F_DUPFD_CLOEXEC, 0), "w");
  } else if (fs::exists(before) && !fs::is_regular_file(before)) {
    stream_ = std::fopen(path.c_str(), "we");
  } else {
    if (read::Trace::owns(target) &&
        fs::exists(target.parent_path() / read::Manifest::kFileName, ignored)) {
      throw Failure(path + ": is a part of the trace; choose another name with -o");
    }
    const bool is_private = readers == Readers::kOwner;
    draft_ = std::make_unique<Draft>(target, is_private ? 0600 : 0666);
    if (const int draft = draft_->descriptor(); draft >= 0) {
      if (!is_private && fs::exists(before)) {
        fchmod(draft, static_cast<mode_t>(before.permissions() | fs::perms::owner_write));
      }
      stream_ = fdopen(fcntl(draft, F_DUPFD_CLOEXEC, 0), "w");
    }
  }
  if (stream_ == nullptr) {
    fail();
  }
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) {
    std::fclose(stream_);
  }
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) {
    fail();
  }
}

void OutputFile::finish() {
  if (std::fclose(std::exchange(stream_, nullptr)) != 0 || (draft_ && !draft_->publish())) {
    fail();
  }
  draft_.reset();
}

fs::path OutputFile::draft() const {
  return draft_ ? draft_->path() : "";
}

void OutputFile::fail() const {
  if (errno == EPIPE) {
    throw ClosedPipe();
  }
  throw Failure(fmt::format("{}: cannot write it: {}", name_, std::strerror(errno)));
}

}  // namespace kerntap::tool
