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
  bool start_chunk(size_t bytes, bool continues_run = false);

  /// Whether the chunks before the current one may be written over while it stays.
  [[nodiscard]] bool begins_run() const { return run_.chunks.size() == 1; }

  /// Whether it is time to begin a new run, which means writing `restated_bytes` again. That is so
  /// once in each of the file's generations, and whenever it adds less than a thousandth.
  [[nodiscard]] bool should_end_run(size_t restated_bytes) const {
    return file_.is_past_generation(run_began_at_) || restated_bytes * 1000 < run_bytes_;
  }

  /// The memory lane's run goes on from chunk to chunk, until its writer lets the first `count` go.
  [[nodiscard]] size_t run_length() const { return run_.chunks.size(); }
  void spend_front_of_run(size_t count);

  /// These say what is in the run, for when that is written over.
  void count_launch() { ++run_.launches; }
  void count_outcome(uint64_t launch) {
    run_.highest_outcome = std::max(run_.highest_outcome, launch);
  }

  /// Where the next record will lie.
  [[nodiscard]] const char* next() const { return next_; }

  [[nodiscard]] bool will_be_reused() const {
    return file_.keeps_last() && kind_ != format::LaneKind::kCatalog && !file_.stopped();
  }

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
  /// Finishes a record whose size needs more than the one byte that was left for it.
  void widen_size(size_t size);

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
  ChunkRun run_;  ///< It ends with the current chunk. It has none if they are never reused.
  uint64_t run_began_at_ = 0;
  uint64_t run_bytes_ = 0;
};

}  // namespace kerntap::record
