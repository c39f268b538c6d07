// The layout of one process's file. docs/format.md is the full description.
//
//   FileHeader (4 KiB) | chunk | chunk | ...
//
// A chunk is a ChunkHeader and a run of records. It belongs to one lane of one writer, and a lane
// is the writer's chunks in order of `sequence`. Nothing past `committed_bytes` is ever read, so
// the file is whole at every instant.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace kerntap::format {

static_assert(std::endian::native == std::endian::little);

/// Rises only when older readers would misread a file. New records, fields and facts don't count.
inline constexpr uint32_t kVersion = 2;

inline constexpr std::string_view kProcessFileSuffix = ".ktr";
/// A file in the trace with a line for each process that could not load a tap: pid, space, cause.
inline constexpr std::string_view kUntappedFileName = "untapped.txt";
/// One with a line for each run after the first: when it began, in nanoseconds of Unix time.
inline constexpr std::string_view kRepeatsFileName = "repeats.txt";
/// An empty file that says that a signal told the program to stop, however it then exited.
inline constexpr std::string_view kStoppedFileName = "run.stopped";
/// Empty files in a job's trace. The rank that removes one prints the summary, the blame, or the
/// news that a process's file is full.
inline constexpr std::string_view kSummaryTurnFileName = "summary.turn";
inline constexpr std::string_view kBlameTurnFileName = "blame.turn";
inline constexpr std::string_view kLimitTurnFileName = "limit.turn";
/// A folder that is there while one of a job's tasks makes or replaces the trace.
inline constexpr std::string_view kJobLockName = "job.lock";
inline constexpr std::array<char, 8> kFileMagic = {'\x89', 'K', 'E', 'R', 'N', 'T', 'A', 'P'};
inline constexpr uint64_t kChunkMagic = 0x4b4e484354'4e'4b'89;

/// Chunks start and end on multiples of this, so a reader can find the next one after damage.
inline constexpr size_t kBlockBytes = 4096;

/// The most descriptions, and the most lists of arguments, that one writer refers to at a time.
inline constexpr uint32_t kDescriptionSlots = 8192;

/// The most nodes that one writer's graphs have together, unless a single graph has more.
inline constexpr size_t kMaxGraphNodes = size_t{1} << 16;

/// The most marks that are open on one thread, and the most frames in a call stack.
inline constexpr size_t kMaxMarkDepth = 256;
inline constexpr size_t kMaxStackFrames = 256;

inline constexpr size_t kMaxNameBytes = size_t{64} << 10;
inline constexpr size_t kMaxArgumentBytes = size_t{64} << 10;
/// The most that those lists take together, as words. See format/argument_words.hpp.
inline constexpr size_t kMaxArgumentTableBytes = size_t{4} << 20;
inline constexpr size_t kMaxTextBytes = size_t{16} << 20;
inline constexpr size_t kMaxChunkBytes = size_t{64} << 20;

/// Ends a name or text that was longer than its limit.
inline constexpr std::string_view kTruncationMark = "[truncated]";

inline constexpr uint32_t kExited = 256;
/// A `stop_errno` or `reuse_errno` that is no errno: the file reached the size that is allowed.
inline constexpr int kReachedMaxSize = 1 << 16;

/// The count of a job's ranks where the launcher does not give one.
inline constexpr uint32_t kUnknownRankCount = UINT32_MAX;

/// Rare things that a reader must know of before it reads any launch.
enum FileFlag : uint32_t {
  kHasEntriesInLanes = 1,  ///< The catalog is full, and issue lanes hold CatalogEntryRecords.
  /// A detached span ended in another lane than it began in, or was too deep to be restated. So the
  /// open spans at any time are known only by reading from the start.
  kHasStraySpans = 2,
  kHasLateLaunches = 4,      ///< Some launch was written only after it had run.
  kHasOtherThreads = 8,      ///< A thread other than the main one has written to an issue lane.
  kHasUnseenWork = 16,       ///< Some launch states KERNTAP_FACT_BEHIND_UNSEEN.
  kIsLight = 32,             ///< It records in light mode, so its counts lane counts every launch.
  kHasUntimedLaunches = 64,  ///< Some launch states KERNTAP_FACT_UNTIMED.
};

struct FileHeader {
  std::array<char, 8> magic;
  uint32_t version;
  uint32_t pid;
  uint32_t parent_pid;
  uint32_t exec_count;  ///< Earlier files of this host and pid in the trace.
  /// One instant on two clocks. Every host time in the file is on the first.
  int64_t start_monotonic_ns;
  int64_t start_unix_ns;
  uint32_t stop_errno;  ///< Why the file stopped growing, or 0.
  uint32_t command_bytes;
  uint64_t file_bytes;     ///< Stored after each new chunk. A shorter file was cut.
  uint32_t exit_status;    ///< kExited plus what the process gave to `exit`, or 0 until then.
  uint32_t reuses_chunks;  ///< 1 if it will do so once it can grow no more.
  /// Outcomes and allocations from before this host time may have been written over, but no outcome
  /// of a launch with a higher id than this.
  int64_t horizon_ns;
  uint64_t horizon_launch;
  uint32_t rank;
  uint32_t ranks;        ///< 0 if no launcher gave it a rank. It may be kUnknownRankCount.
  uint32_t task;         ///< 1 plus the slot of the `kerntap run` that it ran under in a job, or 0.
  uint32_t reuse_errno;  ///< Why its oldest chunks are being written over, or 0 until they are.
  uint32_t flags;        ///< Of FileFlag.
  /// The most launches that a CUDA stream has between two progress markers, or 0 if it has none.
  uint32_t marker_spacing;
  uint64_t live_threads;  ///< The address of the process's LiveThreads, or 0 with --no-lines.
  /// In light mode, launches are timed until this host time. Only `kerntap time` writes it.
  int64_t timed_until_ns;
  /// When a driver last answered a thread's poll with "not finished", or 0.
  int64_t unready_poll_ns;
  std::array<uint8_t, 128> reserved;
  std::array<uint64_t, 32> counters;  ///< By kerntap_counter.
  std::array<char, 256> host;
  std::array<char, 3328> command;  ///< Each word ends in a NUL.
};
static_assert(sizeof(FileHeader) == kBlockBytes);
static_assert(offsetof(FileHeader, version) == 8 && offsetof(FileHeader, counters) == 256);

/// How the names of a host's files in a trace begin.
inline std::string file_prefix(std::string host) {
  std::ranges::replace(host, '/', '_');
  return host + '.';
}

/// The name that a process gives its file.
inline std::string file_name_of(const FileHeader& header) {
  return file_prefix({header.host.begin(), std::ranges::find(header.host, '\0')}) +
         std::to_string(header.pid) + '.' + std::to_string(header.exec_count) +
         std::string(kProcessFileSuffix);
}

enum class LaneKind : uint32_t {
  kCatalog = 0,   ///< Facts about the whole process. Its chunks are never reused.
  kIssues = 1,    ///< What a thread issued, in order of time.
  kOutcomes = 2,  ///< How launches ended, in any order.
  kMemory = 3,    ///< The whole process's allocations and frees, in order of time.
  kDumps = 4,     ///< The whole process's dumps, and whose they are.
  kFree = 5,      ///< No lane: the chunk's records were dropped, and it waits to be reused.
  kCounts = 6,    ///< Counts of calls, which change in place. Its chunks are never reused.
  kBlobs = 7,     ///< Large values. Its chunks are never reused.
};

struct ChunkHeader {
  uint64_t magic;
  uint32_t chunk_bytes;  ///< This header included.
  LaneKind lane;
  uint32_t writer;
  uint32_t sequence;
  uint32_t check;
  uint32_t committed_bytes;  ///< Of whole records after this header. Stored after each record.
};
static_assert(sizeof(ChunkHeader) == 32);

/// The value of `check`: a hash of the fields that never change.
constexpr uint32_t chunk_check(const ChunkHeader& header) {
  uint32_t hash = 2166136261U;
  for (const uint32_t word :
       {header.chunk_bytes, static_cast<uint32_t>(header.lane), header.writer, header.sequence}) {
    hash = (hash ^ word) * 16777619U;
  }
  return hash;
}

/// The last bytes of a chunk, from format 2 on. They let a reader find the chunks that it needs
/// without reading their records. It is written when the chunk begins, and again when it is left.
struct ChunkSummary {
  enum Flag : uint32_t {
    kStandsAlone = 1,  ///< Its records refer to no earlier chunk of the lane.
    kIsClosed = 2,     ///< The writer has left it, so the fields below cover all of its records.
  };

  int64_t began_ns = 0;  ///< On the host's clock.
  /// The sum of `fingerprint` over the lane's launches, or its successful outcomes, in all earlier
  /// chunks. The sums of all issue lanes and of all outcome lanes are equal if every launch is
  /// done.
  uint64_t earlier_fingerprints = 0;

  // These cover the launches that wait for an outcome or, in an outcome lane, the outcomes.
  uint64_t lowest_id = UINT64_MAX;
  uint64_t highest_id = 0;
  uint64_t count = 0;
  int64_t latest_start_ns = INT64_MIN;  ///< Of the outcomes, on the clocks of their devices.

  uint32_t flags = 0;
  uint32_t check = 0;

  static constexpr uint64_t fingerprint(uint64_t id) {
    const uint64_t mixed = id * 0x9e3779b97f4a7c15;
    return mixed * (mixed >> 32);
  }

  /// The value of `check`, which shows that the summary is neither damaged nor half written.
  [[nodiscard]] constexpr uint32_t expected_check() const {
    uint64_t hash = flags + uint64_t{1};
    for (const uint64_t word : {static_cast<uint64_t>(began_ns), earlier_fingerprints, lowest_id,
                                highest_id, count, static_cast<uint64_t>(latest_start_ns)}) {
      hash = (std::rotl(hash, 29) ^ word) * 0x9e3779b97f4a7c15;
    }
    return static_cast<uint32_t>(hash >> 32);
  }

  [[nodiscard]] constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(ChunkSummary) == 56);

}  // namespace kerntap::format
