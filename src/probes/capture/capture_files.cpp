#include "probes/capture/capture_files.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>

#include "record/recorder.h"
#include "taps/common/survive.hpp"

namespace kerntap::probes {
namespace {

constexpr uint64_t kRoomForTraceBytes = uint64_t{64} << 20;

/// The blocks that this tap has stored in one process's file.
struct StoredBlocks {
  std::mutex mutex;
  std::string path;  ///< A forked child has another file, and so begins anew.
  std::map<capture::Hash, capture::Block> by_hash;
};

[[noreturn]] void refuse_to_write(int cause) {
  throw Refused(std::string("it cannot be written into the trace: ") + strerrordesc_np(cause));
}

int open_to_append(const std::string& path) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) {
    refuse_to_write(errno);
  }
  return file;
}

/// Returns the offset at which the bytes were put, or else -1 with errno. One thread at a time may
/// call it for a descriptor. A process with both taps has two writers, which is why it appends.
off_t append(int file, std::string_view bytes) {
  // A write past this limit would send the program a signal that kills it.
  if (rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
      static_cast<rlim_t>(lseek(file, 0, SEEK_END)) + bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return -1;
  }
  // A write that stops early sets no errno of its own, and means that the disk is full.
  errno = ENOSPC;
  const bool is_whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  return is_whole ? lseek(file, 0, SEEK_CUR) - std::ssize(bytes) : -1;
}

}  // namespace

std::string size_text(uint64_t bytes) {
  const bool is_large = bytes >= 100'000'000;
  std::string digits = std::to_string(is_large ? (bytes + 999'999) / 1'000'000 : bytes);
  for (size_t at = digits.size(); at > 3;) {
    digits.insert(at -= 3, ",");
  }
  return digits + (is_large ? " MB" : " bytes");
}

CaptureFiles::CaptureFiles(uint64_t launch) {
  const std::string process = kerntap_recorder_file_path();
  path_ = (process + '.' + std::to_string(launch)).append(capture::kFileSuffix);
  blocks_path_ = std::string(process).append(capture::kBlockFileSuffix);
  blocks_ = open_to_append(blocks_path_);
}

CaptureFiles::~CaptureFiles() {
  close(blocks_);
}

void CaptureFiles::require_room(uint64_t bytes) const {
  struct statvfs disk{};
  if (fstatvfs(blocks_, &disk) == 0 && disk.f_blocks > 0 &&
      disk.f_bavail * disk.f_frsize < bytes + kRoomForTraceBytes) {
    throw Refused("it may need " + size_text(bytes + kRoomForTraceBytes) +
                  ", and the trace's disk has only " + size_text(disk.f_bavail * disk.f_frsize) +
                  " free; choose another place with -o");
  }
}

capture::Block CaptureFiles::store(uint64_t index, std::string_view bytes,
                                   capture::Compressor& compressor) const {
  const capture::Hash hash = capture::hash_of(bytes);
  auto& stored = taps::immortal<StoredBlocks>();
  std::unique_lock lock(stored.mutex);
  if (stored.path != blocks_path_) {
    stored.by_hash.clear();
    stored.path = blocks_path_;
  }
  auto known = stored.by_hash.find(hash);
  if (known == stored.by_hash.end()) {
    lock.unlock();
    const std::string_view frame = compressor.compress(bytes);
    lock.lock();
    // Another thread may have stored an equal block in the meantime.
    if (known = stored.by_hash.find(hash); known == stored.by_hash.end()) {
      const off_t offset = append(blocks_, frame);
      if (offset < 0) {
        refuse_to_write(errno);
      }
      const capture::Block block{0, static_cast<uint64_t>(offset), frame.size(), hash};
      known = stored.by_hash.emplace(hash, block).first;
    }
  }
  capture::Block block = known->second;
  block.index = index;
  return block;
}

capture::Contents CaptureFiles::store(std::string_view bytes) const {
  capture::Contents contents{.bytes = bytes.size()};
  capture::Compressor compressor;
  for (uint64_t index = 0; index < contents.block_count(); ++index) {
    if (const auto block = bytes.substr(index * capture::kBlockBytes, capture::kBlockBytes);
        !capture::is_zero(block)) {
      contents.blocks.push_back(store(index, block, compressor));
    }
  }
  return contents;
}

void CaptureFiles::append_entry(std::string_view payload) {
  const std::string bytes =
      std::string(written_bytes_ == 0 ? capture::kFileMagic : "") + capture::entry_of(payload);
  const int file = open_to_append(path_);
  const int cause = append(file, bytes) < 0 ? errno : 0;
  // A shorter entry, such as a refusal, may still fit in the place of one that was cut short.
  [[maybe_unused]] const int cut =
      cause != 0 ? ftruncate(file, static_cast<off_t>(written_bytes_)) : 0;
  close(file);
  if (cause != 0) {
    refuse_to_write(cause);
  }
  written_bytes_ += bytes.size();
}

}  // namespace kerntap::probes
