#include "record/process_file.hpp"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <memory>

#include "format/launchers.hpp"
#include "format/settings.hpp"
#include "record/clock.hpp"
#include "record/system_calls.hpp"

namespace kerntap::record {
namespace {

/// Real zeros make a full disk an error here, where a hole would make it a SIGBUS later.
bool write_zeros(const Descriptor& file, size_t bytes, size_t offset) {
  static std::array<char, size_t{256} << 10> zeros;  // Not const, to keep it out of the binary.
  for (size_t done = 0; done < bytes; done += zeros.size()) {
    if (!file.write_at(zeros.data(), std::min(zeros.size(), bytes - done), offset + done)) {
      return false;
    }
  }
  return true;
}

void describe_process(format::FileHeader& header) {
  header.magic = format::kFileMagic;
  header.version = format::kVersion;
  header.pid = static_cast<uint32_t>(getpid());
  header.parent_pid = static_cast<uint32_t>(getppid());
  header.start_monotonic_ns = now_ns();
  header.start_unix_ns = now_ns(CLOCK_REALTIME);
  if (const auto rank = format::own_rank()) {
    header.rank = rank->number;
    header.ranks = rank->count;
  }
  if (const auto task = format::number_in_variable(format::kTaskVariable)) {
    header.task = *task + 1;
  }
  gethostname(header.host.data(), header.host.size() - 1);
  const Descriptor command("/proc/self/cmdline", O_RDONLY);
  const ssize_t bytes = read(command.number(), header.command.data(), header.command.size());
  header.command_bytes = static_cast<uint32_t>(std::max<ssize_t>(bytes, 0));
}

std::string file_name(const format::FileHeader& header) {
  return format::file_prefix(header.host.data()) + std::to_string(header.pid) + '.' +
         std::to_string(header.exec_count) + std::string(format::kProcessFileSuffix);
}

/// Chunks that can be reused are all of one size, and many enough that one is a small part.
uint32_t uniform_bytes(uint64_t file_bytes) {
  return static_cast<uint32_t>(std::clamp<uint64_t>(file_bytes / 64 / format::kBlockBytes, 1, 64) *
                               format::kBlockBytes);
}

}  // namespace

ProcessFile::ProcessFile(const std::string& folder, SizeLimit limit) : limit_(limit) {
  const QuietCalls quiet;
  if (create(folder)) {
    counters_ = header().counters.data();
    return;
  }
  count_in_status(folder, errno);
  header_ = {};
  if (inode_ != 0) {
    unlink(path_.c_str());
  }
  path_.clear();
}

bool ProcessFile::create(const std::string& folder) {
  const auto made = std::make_unique<format::FileHeader>();  // The thread's stack may be small.
  format::FileHeader& header = *made;
  header.reuses_chunks = limit_.keeps_last ? 1 : 0;
  for (describe_process(header);; ++header.exec_count) {
    path_ = folder + '/' + file_name(header);
    Descriptor file(path_.c_str(), O_RDWR | O_CREAT | O_EXCL);
    if (file.number() < 0 && errno == EEXIST) {
      continue;
    }
    if (file.number() < 0) {
      return false;
    }
    inode_ = file.status().st_ino;
    flock(file.number(), LOCK_EX | LOCK_NB);
    if (!file.write_at(&header, sizeof header, 0)) {
      return false;
    }
    size_ = sizeof header;
    header_ = Mapping(file.number(), 0, sizeof header);
    return !header_.empty() && file.close_whole();
  }
}

void ProcessFile::count_in_status(const std::string& folder, int cause) {
  using format::RunStatus;
  const Descriptor file((folder + '/').append(RunStatus::kFileName).c_str(), O_RDWR);
  if (file.status().st_size == sizeof(RunStatus)) {
    status_ = Mapping(file.number(), 0, sizeof(RunStatus));
  }
  if (!status_.empty()) {
    auto& status = *reinterpret_cast<RunStatus*>(status_.data());
    std::atomic_ref(status.stop_errno).store(static_cast<uint32_t>(cause));
    std::atomic_ref(status.processes).fetch_add(1);
    counters_ = status.counters.data();
  }
}

ProcessFile::Chunk ProcessFile::add_chunk(format::ChunkHeader chunk, size_t least_bytes) {
  if (stopped()) {
    return {};
  }
  const QuietCalls quiet;
  Chunk added = place(chunk, least_bytes);
  if (!added.mapping.empty() && added.mapping.prefault()) {
    return added;
  }
  if (errno != EMFILE && errno != ENFILE) {
    std::atomic_ref(header().stop_errno).store(static_cast<uint32_t>(errno != 0 ? errno : EIO));
  }
  return {};
}

ProcessFile::Chunk ProcessFile::place(format::ChunkHeader chunk, size_t least_bytes) {
  // One chunk at a time, and its header last, so that a reader meets no hole between two chunks.
  const std::scoped_lock lock(growth_);
  const uint64_t room = (limit_.bytes - std::min(size_, limit_.bytes)) & ~(format::kBlockBytes - 1);
  if (!limit_.keeps_last && least_bytes > room) {
    errno = format::kReachedMaxSize;
    return {};
  }
  // Near the limit, what is left goes to those who ask, a half at a time.
  const uint64_t usual =
      limit_.keeps_last
          ? uniform_bytes(limit_.bytes)
          : std::min<uint64_t>(chunk.chunk_bytes, (room / 2) & ~(format::kBlockBytes - 1));
  chunk.chunk_bytes = static_cast<uint32_t>(std::max(least_bytes, usual));
  Descriptor file(path_.c_str(), O_RDWR);
  if (file.number() < 0) {
    return {};
  }
  if (file.status().st_ino != inode_) {
    errno = ESTALE;
    return {};
  }
  const std::optional<SpentChunk> spent =
      chunk.chunk_bytes > room ? take_spent(chunk.chunk_bytes) : std::nullopt;
  const uint64_t offset = spent ? spent->offset : size_;
  chunk.chunk_bytes = spent ? spent->bytes : chunk.chunk_bytes;
  chunk.magic = format::kChunkMagic;
  chunk.check = format::chunk_check(chunk);
  if ((!spent && !write_zeros(file, chunk.chunk_bytes, offset)) ||
      !file.write_at(&chunk, sizeof chunk, offset)) {
    return {};
  }
  Mapping mapping(file.number(), offset, chunk.chunk_bytes);
  if (mapping.empty() || !file.close_whole()) {
    return {};
  }
  size_ = std::max(size_, offset + chunk.chunk_bytes);
  std::atomic_ref(header().file_bytes).store(size_, std::memory_order_release);
  return {std::move(mapping), offset, chunk.chunk_bytes};
}

void ProcessFile::spend(SpentChunk chunk) {
  const std::scoped_lock lock(growth_);
  chunk.spent_ns = now_ns();
  spent_.push_back(chunk);
}

std::optional<SpentChunk> ProcessFile::take_spent(size_t bytes) {
  const auto oldest =
      std::ranges::find_if(spent_, [bytes](const SpentChunk& one) { return one.bytes >= bytes; });
  if (oldest == spent_.end()) {
    return std::nullopt;  // The newest launches are worth more than the limit.
  }
  const SpentChunk taken = *oldest;
  spent_.erase(oldest);
  count(KERNTAP_COUNTER_OVERWRITTEN, taken.launches);
  if (taken.lane == format::LaneKind::kOutcomes || taken.lane == format::LaneKind::kMemory) {
    std::atomic_ref(header().horizon_ns).store(std::max(header().horizon_ns, taken.spent_ns));
    std::atomic_ref(header().horizon_launch)
        .store(std::max(header().horizon_launch, taken.highest_outcome));
  }
  return taken;
}

void ProcessFile::count(kerntap_counter counter, uint64_t amount) {
  if (counters_ != nullptr && counter < KERNTAP_COUNTER_COUNT) {
    std::atomic_ref(counters_[counter]).fetch_add(amount, std::memory_order_relaxed);
  }
}

void ProcessFile::note_exit(int status) {
  if (!header_.empty()) {
    std::atomic_ref(header().exit_status).store(format::kExited + static_cast<uint8_t>(status));
  }
}

bool ProcessFile::stopped() const {
  return header_.empty() ||
         std::atomic_ref(header().stop_errno).load(std::memory_order_relaxed) != 0;
}

format::FileHeader& ProcessFile::header() const {
  return *reinterpret_cast<format::FileHeader*>(header_.data());
}

}  // namespace kerntap::record
