#include "record/file/process_file.hpp"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <memory>
#include <ranges>

#include "format/launchers.hpp"
#include "format/secrets.hpp"
#include "format/settings.hpp"
#include "record/clock.hpp"
#include "record/file/system_calls.hpp"

namespace kerntap::record {
namespace {

/// Real zeros make a full disk an error here, where a hole would make it a SIGBUS later.
constexpr size_t kLargeChunkBytes = size_t{64} << 10;
constexpr size_t kZeroBytes = size_t{256} << 10;

bool write_zeros(const Descriptor& file, size_t bytes, size_t offset) {
  static std::array<char, kZeroBytes> zeros;  // Not const, to keep it out of the binary.
  for (size_t done = 0; done < bytes; done += zeros.size()) {
    if (!file.write_at(zeros.data(), std::min(zeros.size(), bytes - done), offset + done)) {
      return false;
    }
  }
  return true;
}

/// Laid out as in the header. It is masked whole, since a cut could hide what marks a secret.
std::string masked_command() {
  const Descriptor file("/proc/self/cmdline", O_RDONLY);
  std::string line;
  for (ssize_t got = 1; got > 0;) {
    const size_t size = line.size();
    line.resize(size + format::kBlockBytes);
    got = read(file.number(), line.data() + size, format::kBlockBytes);
    line.resize(size + static_cast<size_t>(std::max<ssize_t>(got, 0)));
  }
  std::string masked;
  for (const std::string& word : format::mask_secrets(format::split_command(line))) {
    masked.append(word).append(1, '\0');
  }
  return masked;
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
  header.command_bytes =
      static_cast<uint32_t>(masked_command().copy(header.command.data(), header.command.size()));
}

uint64_t whole_blocks(uint64_t bytes) {
  return bytes & ~(format::kBlockBytes - 1);
}

bool write_chunk_header(const Descriptor& file, format::ChunkHeader header, ChunkPlace place) {
  header.magic = format::kChunkMagic;
  header.chunk_bytes = place.bytes;
  header.check = format::chunk_check(header);
  return file.write_at(&header, sizeof header, place.offset);
}

}  // namespace

ProcessFile::ProcessFile(const std::string& folder, SizeLimit limit) : limit_(limit) {
  set_limit(limit.bytes);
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
    path_ = folder + '/' + format::file_name_of(header);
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

ProcessFile::Chunk ProcessFile::add_chunk(format::ChunkHeader chunk, size_t least_bytes,
                                          ChunkRun* last_resort) {
  if (stopped()) {
    return {};
  }
  const QuietCalls quiet;
  // One chunk at a time, and its header last, so that a reader meets no hole between two chunks.
  std::unique_lock lock(growth_);
  if (!is_asked_for_times()) {
    untimed_position_ = position_;
  }
  Chunk added = place(chunk, least_bytes, last_resort);
  if (added.mapping.empty() && keeps_last() && full_disk_errno_ == 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    // The size that the file has becomes its limit. What was written beyond that is cut off.
    full_disk_errno_ = errno;
    set_limit(size_);
    if (truncate(path_.c_str(), static_cast<off_t>(size_)) == 0) {
      added = place(chunk, least_bytes, last_resort);
    }
  }
  lock.unlock();
  if (!added.mapping.empty() && added.mapping.prefault()) {
    return added;
  }
  if (errno != EMFILE && errno != ENFILE && errno != EMSGSIZE) {
    std::atomic_ref(header().stop_errno).store(static_cast<uint32_t>(errno != 0 ? errno : EIO));
  }
  return {};
}

void ProcessFile::set_limit(uint64_t bytes) {
  limit_.bytes = bytes;
  generation_bytes_ = std::max<uint64_t>(bytes / kGenerations, 1);
}

ProcessFile::Chunk ProcessFile::place(format::ChunkHeader chunk, size_t least_bytes,
                                      ChunkRun* last_resort) {
  Descriptor file(path_.c_str(), O_RDWR);
  if (file.number() < 0) {
    return {};
  }
  if (file.status().st_ino != inode_) {
    errno = ESTALE;
    return {};
  }
  const std::optional<ChunkPlace> place = find_place(file, chunk, least_bytes, last_resort);
  if (!place) {
    return {};
  }
  // A reused chunk has a header at every instant.
  const size_t kept = place->offset < size_ ? sizeof chunk : 0;
  if (kept == 0 && place->bytes >= kLargeChunkBytes) {
    // The file system then finds the room at once, and not for each block. The write tells of
    // errors.
    fallocate(file.number(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(place->offset), place->bytes);
  }
  if (!write_zeros(file, place->bytes - kept, place->offset + kept) ||
      !write_chunk_header(file, chunk, *place)) {
    return {};
  }
  Mapping mapping(file.number(), place->offset, place->bytes);
  if (mapping.empty() || !file.close_whole()) {
    return {};
  }
  size_ = std::max(size_, place->offset + place->bytes);
  std::atomic_ref(header().file_bytes).store(size_, std::memory_order_release);
  return {std::move(mapping), *place, position_.fetch_add(place->bytes)};
}

/// If there is none, errno has the cause.
std::optional<ChunkPlace> ProcessFile::find_place(const Descriptor& file, format::ChunkHeader chunk,
                                                  size_t least_bytes, ChunkRun* last_resort) {
  const uint64_t room = whole_blocks(limit_.bytes - std::min(size_, limit_.bytes));
  // A chunk that will be reused is a small part of the file. Where none will, what is left near the
  // limit goes to those who ask, a half at a time.
  const uint64_t most = whole_blocks(keeps_last() ? limit_.bytes / 64 : room / 2);
  uint64_t bytes = std::min<uint64_t>(chunk.chunk_bytes, most);
  if (bytes >= kLargeChunkBytes) {
    // With a round end, the next chunk gets the page cache's large pages, which cost far less.
    bytes -= (size_ + bytes) % std::min<uint64_t>(std::bit_floor(bytes) / 2, kZeroBytes);
  }
  const ChunkPlace at_end{size_, static_cast<uint32_t>(std::max(least_bytes, bytes))};
  if (at_end.bytes <= room) {
    return at_end;
  }
  if (!keeps_last()) {
    errno = format::kReachedMaxSize;
    return std::nullopt;
  }
  const bool can_grow = full_disk_errno_ == 0;
  std::optional<ChunkPlace> reused = spent_.take_free(least_bytes);
  if (!reused && !can_grow && !spent_.can_free(least_bytes) && last_resort != nullptr &&
      last_resort->has_chunk_of(least_bytes)) {
    add_spent(std::exchange(*last_resort, {}), chunk.lane);
  }
  while (!reused && spent_.can_free(least_bytes) && !(can_grow && must_keep_oldest())) {
    if (!drop_generation(file)) {
      return std::nullopt;
    }
    reused = spent_.take_free(least_bytes);
    if (can_grow) {
      break;  // One large record must not push out all the launches.
    }
  }
  errno = spent_.empty() ? full_disk_errno_ : EMSGSIZE;
  // The newest launches are worth more than the limit.
  return reused || !can_grow ? reused : at_end;
}

/// The launches that `kerntap time` has asked for stay until it has saved them, so the file may
/// grow past its limit. The generation before theirs stays too, since their first run may begin
/// there.
bool ProcessFile::must_keep_oldest() const {
  return is_asked_for_times() && size_ < format::kDefaultKeepLastBytes &&
         spent_.oldest_position() + (2 * generation_bytes_) >= untimed_position_;
}

void ProcessFile::spend(ChunkRun run, format::LaneKind lane) {
  const std::scoped_lock lock(growth_);
  add_spent(std::move(run), lane);
}

void ProcessFile::add_spent(ChunkRun run, format::LaneKind lane) {
  // A slow lane began its last chunk long ago, but the end of that chunk is new.
  const uint64_t now = position_;
  run.position = std::max(run.position, now - std::min<uint64_t>(now, generation_bytes_));
  if (lane == format::LaneKind::kOutcomes || lane == format::LaneKind::kMemory) {
    run.horizon_ns = now_ns();
  }
  spent_.add(std::move(run));
}

bool ProcessFile::drop_generation(const Descriptor& file) {
  const ChunkRun dropped = spent_.drop_generation(generation_bytes_);
  std::atomic_ref(header().reuse_errno)
      .store(static_cast<uint32_t>(full_disk_errno_ != 0 ? full_disk_errno_
                                                         : format::kReachedMaxSize));
  count(KERNTAP_COUNTER_OVERWRITTEN, dropped.launches);
  std::atomic_ref(header().horizon_ns).store(std::max(header().horizon_ns, dropped.horizon_ns));
  std::atomic_ref(header().horizon_launch)
      .store(std::max(header().horizon_launch, dropped.highest_outcome));
  // From the last, so that a reader never finds a chunk without those that it refers to.
  return std::ranges::all_of(dropped.chunks | std::views::reverse, [&file](ChunkPlace place) {
    return write_chunk_header(file, {.lane = format::LaneKind::kFree}, place);
  });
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

void ProcessFile::set_live_threads(uintptr_t address) {
  if (!header_.empty()) {
    std::atomic_ref(header().live_threads).store(address);
  }
}

void ProcessFile::set_flag(format::FileFlag flag) {
  if (!header_.empty()) {
    std::atomic_ref(header().flags).fetch_or(flag);
  }
}

void ProcessFile::set_marker_spacing(uint32_t launches) {
  if (!header_.empty()) {
    std::atomic_ref(header().marker_spacing).store(launches);
  }
}

void ProcessFile::note_unready_poll(int64_t time_ns) {
  if (!header_.empty()) {
    std::atomic_ref(header().unready_poll_ns).store(time_ns, std::memory_order_relaxed);
  }
}

bool ProcessFile::is_asked_for_times() const {
  const int64_t until_ns =
      header_.empty() ? 0
                      : std::atomic_ref(header().timed_until_ns).load(std::memory_order_relaxed);
  return until_ns != 0 && now_ns() < until_ns;
}

bool ProcessFile::stopped() const {
  return header_.empty() ||
         std::atomic_ref(header().stop_errno).load(std::memory_order_relaxed) != 0;
}

format::FileHeader& ProcessFile::header() const {
  return *reinterpret_cast<format::FileHeader*>(header_.data());
}

}  // namespace kerntap::record
