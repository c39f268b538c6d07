// A lane is one writer's chunks of one kind, in order. Its chunks come in runs: the first chunk of
// a run refers to nothing before it, so a reader can start there, and older runs can be written
// over.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "format/codec.hpp"
#include "format/layout.hpp"
#include "format/records.hpp"
#include "record/file/mapping.hpp"
#include "record/file/process_file.hpp"

namespace kerntap::record {

/// Appends records to a sequence of chunks. One thread uses it at a time.
class Lane {
 public:
  /// The values that the deltas in the next record start from.
  struct Bases {
    int64_t time_ns = 0;
    int64_t id = 0;
    int64_t slot = 0;  ///< The slot of arguments that is expected next.
  };

  Lane(ProcessFile& file, format::LaneKind kind, uint32_t writer)
      : file_(file), kind_(kind), writer_(writer) {}

  /// The room that `record` can take, whatever its integers are.
  template <typename Record>
  static size_t room_for(const Record& record) {
    return 1 + format::kMaxVarintBytes + format::max_bytes(record);
  }

  [[nodiscard]] bool has_room(size_t bytes) const {
    return std::cmp_less_equal(bytes, end_ - next_);
  }

  /// Moves to a new chunk with room for `bytes`, and zeroes the bases. False if there is none. With
  /// `continues_run`, the file keeps the chunks before it if it can, and `begins_run` says if it
  /// did.
  [[gnu::noinline]] bool start_chunk(size_t bytes, bool continues_run = false);

  /// Whether the current chunk is the first of a run.
  [[nodiscard]] bool begins_run() const { return begins_run_; }

  /// Says that the current chunk has all that it needs of the earlier ones.
  void mark_standing_alone() {
    summary_.flags |= format::ChunkSummary::kStandsAlone;
    store_summary();
  }

  /// Whether it is time to begin a new run, which means writing `restated_bytes` again. That is so
  /// once in each of the file's generations, and whenever it adds less than a thirty-second.
  [[nodiscard]] bool should_end_run(size_t restated_bytes) const {
    return (file_.keeps_last() && file_.is_past_generation(run_began_at_)) ||
           restated_bytes * 32 < run_bytes_;
  }

  /// The sequence number of the current chunk, and the bytes of the records in it.
  [[nodiscard]] std::pair<uint32_t, uint32_t> position() const {
    return {sequence_ - 1, *committed_};
  }

  /// The memory lane's run goes on from chunk to chunk, until its writer lets the first `count` go.
  [[nodiscard]] size_t run_length() const { return run_.chunks.size(); }
  void spend_front_of_run(size_t count);

  /// These say what is in the chunk and the run: a CPU launch, a launch that will get an outcome,
  /// and an outcome.
  void count_launch() { ++run_.launches; }
  void count_issue(uint64_t launch) {
    count_launch();
    count_id(launch, true);
  }
  void count_issues(uint64_t first, size_t count) {
    for (uint64_t launch = first; launch < first + count; ++launch) {
      fingerprints_ += format::ChunkSummary::fingerprint(launch);
    }
    run_.launches += count;
    summary_.lowest_id = std::min(summary_.lowest_id, first);
    summary_.highest_id = std::max(summary_.highest_id, first + count - 1);
    summary_.count += count;
  }
  void count_outcome(uint64_t launch, bool succeeded, int64_t start_ns) {
    run_.highest_outcome = std::max(run_.highest_outcome, launch);
    summary_.latest_start_ns = std::max(summary_.latest_start_ns, start_ns);
    count_id(launch, succeeded);
  }

  /// Where the next record will lie.
  [[nodiscard]] const char* next() const { return next_; }

  bool make_room(size_t bytes) { return has_room(bytes) || start_chunk(bytes); }

  /// Writes a record for which there is room, and makes it visible to readers.
  template <typename Record>
  void append(Record record) {
    char* const payload = next_ + 2;
    format::Encoder encoder(payload);
    record.fields(encoder);
    const auto size = static_cast<size_t>(encoder.significant_end() - payload);
    next_[0] = static_cast<char>(Record::kKind);
    if (size < 0x80) {
      next_[1] = static_cast<char>(size);
      next_ = payload + size;
    } else {
      widen_size(size);
    }
    commit();
  }

  /// The same for a record that has been encoded.
  void append(format::RecordKind kind, std::string_view payload) {
    *next_ = static_cast<char>(kind);
    format::Encoder encoder(next_ + 1);
    encoder(payload);
    next_ = encoder.end();
    commit();
  }

  /// The same for a record that `fill` stores at the given address. Its size is below 128.
  template <typename Fill>
  void append_fixed(format::RecordKind kind, size_t size, Fill fill) {
    char* const record = next_;
    uint32_t* const committed = committed_;
    const uint32_t total = *committed + 2 + static_cast<uint32_t>(size);
    next_ = record + 2 + size;
    record[0] = static_cast<char>(kind);
    record[1] = static_cast<char>(size);
    fill(record + 2);
    std::atomic_ref(*committed).store(total, std::memory_order_release);
  }

  Bases& bases() { return bases_; }

 private:
  [[nodiscard]] bool will_be_reused() const {
    return file_.keeps_last() && kind_ != format::LaneKind::kCatalog &&
           kind_ != format::LaneKind::kBlobs;
  }

  void count_id(uint64_t launch, bool is_fingerprinted) {
    summary_.lowest_id = std::min(summary_.lowest_id, launch);
    summary_.highest_id = std::max(summary_.highest_id, launch);
    ++summary_.count;
    fingerprints_ += is_fingerprinted ? format::ChunkSummary::fingerprint(launch) : 0;
  }

  void store_summary();

  /// Finishes a record whose size needs more than the one byte that was left for it.
  [[gnu::noinline]] void widen_size(size_t size);

  void commit() {
    const auto bytes = static_cast<uint32_t>(next_ - chunk_.data() - sizeof(format::ChunkHeader));
    std::atomic_ref(*committed_).store(bytes, std::memory_order_release);
  }

  ProcessFile& file_;
  format::LaneKind kind_;
  uint32_t writer_;
  uint32_t sequence_ = 0;
  Mapping chunk_;
  uint32_t* committed_ = nullptr;
  char* next_ = nullptr;
  char* end_ = nullptr;
  Bases bases_;
  format::ChunkSummary summary_;
  char* stored_summary_ = nullptr;  ///< Null if there is no chunk, or the file has taken it back.
  uint64_t fingerprints_ = 0;
  uint64_t all_bytes_ = 0;
  bool begins_run_ = false;
  ChunkRun run_;  ///< It ends with the current chunk. It has none if they are never reused.
  uint64_t run_began_at_ = 0;
  uint64_t run_bytes_ = 0;
};

}  // namespace kerntap::record
