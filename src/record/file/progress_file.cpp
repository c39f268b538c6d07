#include "record/file/progress_file.hpp"

#include <sys/file.h>

#include <cstdio>
#include <tuple>

#include "record/file/system_calls.hpp"

namespace kerntap::record {

using format::ProgressPage;

ProgressFile::ProgressFile(const ProcessFile& file)
    : shared_path_(
          ProgressPage::shared_path(static_cast<uint64_t>(getpid()), file.start_unix_ns())),
      back_link_path_(shared_path_ + std::string(ProgressPage::kBackLinkSuffix)),
      link_path_(file.path() + std::string(ProgressPage::kFileSuffix)) {
  const QuietCalls quiet;
  const Descriptor shared(file.path().empty() ? "" : shared_path_.c_str(),
                          O_RDWR | O_CREAT | O_EXCL);
  if (shared.number() < 0) {
    cause_ = errno;
    return;
  }
  const char last = 0;
  if (shared.write_at(&last, 1, sizeof(ProgressPage) - 1)) {
    page_ = Mapping(shared.number(), 0, sizeof(ProgressPage));
  }
  if (page_.empty() || !page_.prefault() ||
      symlink(shared_path_.c_str(), link_path_.c_str()) != 0) {
    cause_ = errno;
    page_ = {};
    unlink(shared_path_.c_str());
    return;
  }
  // With these two, a later run can give the page back if this process and its kerntap are killed.
  flock(shared.number(), LOCK_EX | LOCK_NB);
  std::ignore = symlink(link_path_.c_str(), back_link_path_.c_str());
  page()->start_unix_ns = file.start_unix_ns();
  page()->magic = ProgressPage::kMagic;
}

ProgressPage* ProgressFile::page() const {
  if (page_.empty()) {
    errno = cause_;
    return nullptr;
  }
  return reinterpret_cast<ProgressPage*>(page_.data());
}

void ProgressFile::settle() const {
  if (page_.empty()) {
    return;
  }
  const QuietCalls quiet;
  const std::string copy_path = link_path_ + std::string(ProgressPage::kFileSuffix);
  Descriptor copy(copy_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC);
  if ((copy.write_at(page_.data(), sizeof(ProgressPage), 0) && copy.close_whole() &&
       std::rename(copy_path.c_str(), link_path_.c_str()) == 0) ||
      access(link_path_.c_str(), F_OK) != 0) {
    unlink(shared_path_.c_str());
    unlink(back_link_path_.c_str());
  }
  unlink(copy_path.c_str());
}

}  // namespace kerntap::record
