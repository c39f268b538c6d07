#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "format/codec.hpp"
#include "format/layout.hpp"
#include "format/records.hpp"
#include "record/mapping.hpp"
#include "record/process_file.hpp"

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

  /// Moves to a new chunk with room for `bytes`, and zeroes the bases. False if there is none.
  bool start_chunk(size_t bytes);

  /// The chunks before the current one that the file may not reuse yet, and the call that lets it
  /// reuse the first of them. Only the memory lane holds any back.
  [[nodiscard]] size_t earlier_chunks() const { return earlier_.size(); }
  void spend_earlier_chunks(size_t count);

  /// These say what is in the current chunk, for when that is written over.
  void count_launch() { ++held_.launches; }
  void count_outcome(uint64_t launch) {
    held_.highest_outcome = std::max(held_.highest_outcome, launch);
  }

  [[nodiscard]] bool keeps_last() const { return file_.keeps_last(); }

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
  SpentChunk held_;
  std::vector<SpentChunk> earlier_;
};

}  // namespace kerntap::record
