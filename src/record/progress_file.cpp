#include "record/progress_file.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "record/recorder.h"
#include "record/system_calls.hpp"

namespace kerntap::record {

using format::ProgressPage;

static_assert(sizeof(ProgressPage) == KERNTAP_PROGRESS_PAGE_BYTES);

namespace {

/// The device and other threads write it meanwhile.
ProgressPage::Slot read_slot(ProgressPage& page, size_t index) {
  const uint32_t finished = std::atomic_ref(page.finished[index]).load();
  return {.issued = std::atomic_ref(page.issued[index]).load(), .finished = finished};
}

}  // namespace

ProgressFile::ProgressFile(const ProcessFile& file)
    : shared_path_(
          ProgressPage::shared_path(static_cast<uint64_t>(getpid()), file.start_unix_ns())),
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

/// A slot passes to another stream only when all have been used, and its last marker has landed.
/// `place` is one more than the number of the stream's.
std::optional<size_t> ProgressFile::slot_for(uint32_t stream, std::atomic_ref<size_t> place) {
  auto& slots = *reinterpret_cast<ProgressPage*>(page_.data());
  const auto is_own = [&](size_t index) {
    return std::atomic_ref(slots.streams[index]).load(std::memory_order_relaxed) == stream;
  };
  if (const size_t known = place; known > 0 && is_own(known - 1)) {
    return known - 1;
  }
  const std::scoped_lock lock(mutex_);
  if (const size_t known = place; known > 0 && is_own(known - 1)) {
    return known - 1;
  }
  for (size_t tries = 0; tries < ProgressPage::kSlots; ++tries) {
    const size_t index = next_slot_++ % ProgressPage::kSlots;
    if (const auto seen = read_slot(slots, index); seen.finished_launch() == seen.issued) {
      kerntap_recorder_finished(seen.issued);
      std::atomic_ref(slots.streams[index]).store(stream);
      place = index + 1;
      return index;
    }
  }
  return std::nullopt;
}

size_t ProgressFile::issue_marker(uint32_t stream, size_t& place, uint64_t launch) {
  const std::optional<size_t> slot =
      page_.empty() ? std::nullopt : slot_for(stream, std::atomic_ref(place));
  if (!slot) {
    return 0;
  }
  auto& slots = *reinterpret_cast<ProgressPage*>(page_.data());
  std::atomic_ref(slots.issued[*slot]).store(launch, std::memory_order_release);
  return offsetof(ProgressPage, finished) + (*slot * sizeof(uint32_t));
}

void ProgressFile::write_progress() {
  const std::scoped_lock lock(mutex_);
  written_.resize(std::min(next_slot_, ProgressPage::kSlots));
  for (size_t index = 0; index < written_.size(); ++index) {
    const uint64_t launch =
        read_slot(*reinterpret_cast<ProgressPage*>(page_.data()), index).finished_launch();
    if (std::exchange(written_[index], launch) != launch) {
      kerntap_recorder_finished(launch);
    }
  }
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
  }
  unlink(copy_path.c_str());
}

}  // namespace kerntap::record
