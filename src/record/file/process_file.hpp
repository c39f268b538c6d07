// Creates a process's file, and hands out its chunks.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "format/layout.hpp"
#include "format/settings.hpp"
#include "format/side_files.hpp"
#include "format/vocabulary.h"
#include "record/file/mapping.hpp"
#include "record/file/spent_chunks.hpp"

namespace kerntap::record {

class Descriptor;

struct SizeLimit {
  uint64_t bytes = format::kDefaultKeepLastBytes;
  bool keeps_last = true;  ///< Whether the oldest chunks are reused there, or recording stops.
};

/// This process's file: its header, and the growth of the file by chunks.
///
/// It keeps no descriptor open, so a program that closes or reuses descriptors cannot harm it. The
/// header's mapping holds an flock, which tells readers that the process is alive.
class ProcessFile {
 public:
  struct Chunk {
    Mapping mapping;
    ChunkPlace place;
    uint64_t position = 0;  ///< See spent_chunks.hpp.
  };

  /// Creates the file in `folder`. If that fails, the object refuses every chunk, and counts the
  /// loss in the trace's RunStatus.
  ProcessFile(const std::string& folder, SizeLimit limit);

  /// Maps a chunk of zeros for the given lane, writer and sequence. It has `least_bytes` or more,
  /// and as a rule the header's size. On a full disk with nothing else to reuse, it takes the
  /// chunks of `last_resort` and leaves that empty.
  ///
  /// The mapping is empty if that fails. A lack of descriptors, or of a chunk so large, may pass.
  /// Any other failure stops the recording, and its cause goes into the header.
  Chunk add_chunk(format::ChunkHeader chunk, size_t least_bytes, ChunkRun* last_resort = nullptr);

  /// Offers a lane's chunks for reuse. Call it only if the file `keeps_last`.
  void spend(ChunkRun run, format::LaneKind lane);

  /// Whether a new generation has begun since the file was at `position`.
  [[nodiscard]] bool is_past_generation(uint64_t position) const {
    const uint64_t bytes = generation_bytes_;
    return position_ / bytes != position / bytes;
  }

  void count(kerntap_counter counter, uint64_t amount = 1);
  void note_exit(int status);
  void set_live_threads(uintptr_t address);
  [[gnu::noinline]] void set_flag(format::FileFlag flag);
  void set_marker_spacing(uint32_t launches);
  void note_unready_poll(int64_t time_ns);

  /// Whether `kerntap time` wants the launches of this moment timed.
  [[nodiscard]] bool is_asked_for_times() const;

  [[nodiscard]] bool keeps_last() const { return limit_.keeps_last; }
  /// The limit, which falls if the disk is full.
  [[nodiscard]] uint64_t limit_bytes() const { return kGenerations * generation_bytes_; }
  [[nodiscard]] bool stopped() const;

  /// Empty, and 0, if there is no file.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int64_t start_unix_ns() const {
    return header_.empty() ? 0 : header().start_unix_ns;
  }

 private:
  static constexpr uint64_t kGenerations = 16;

  [[nodiscard]] format::FileHeader& header() const;
  bool create(const std::string& folder);
  void count_in_status(const std::string& folder, int cause);
  // The caller of these holds `growth_`.
  Chunk place(format::ChunkHeader chunk, size_t least_bytes, ChunkRun* last_resort);
  std::optional<ChunkPlace> find_place(const Descriptor& file, format::ChunkHeader chunk,
                                       size_t least_bytes, ChunkRun* last_resort);
  [[nodiscard]] bool must_keep_oldest() const;
  void add_spent(ChunkRun run, format::LaneKind lane);
  bool drop_generation(const Descriptor& file);
  void set_limit(uint64_t bytes);

  SizeLimit limit_;
  std::string path_;
  ino_t inode_ = 0;
  Mapping header_;
  Mapping status_;
  uint64_t* counters_ = nullptr;
  std::mutex growth_;
  size_t size_ = 0;
  int full_disk_errno_ = 0;  ///< Why the file can grow no more, or 0 if it can.
  std::atomic<uint64_t> position_ = 0;
  uint64_t untimed_position_ = 0;  ///< The latest position at which no times were asked for.
  std::atomic<uint64_t> generation_bytes_;
  SpentChunks spent_;
};

}  // namespace kerntap::record
