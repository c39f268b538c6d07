// Reads the records of one lane, which is one writer's chunks of one kind.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "format/codec.hpp"
#include "format/records.hpp"
#include "read/file/chunk_index.hpp"
#include "read/file/damage.hpp"

namespace kerntap::read {

/// A place in a lane: the index of a chunk in the high half, and a count of its bytes in the low.
using Position = uint64_t;
inline constexpr Position kEndOfLane = UINT64_MAX;

/// Steps through a lane's records, holding only a window of them in memory. A copy goes on from the
/// same record, and so can look ahead.
class LaneCursor {
 public:
  LaneCursor(const std::filesystem::path& path, const Lane& lane) : path_(&path), lane_(&lane) {}

  [[nodiscard]] const Lane& lane() const { return *lane_; }

  /// The index of the current record's chunk, and the place just after that record.
  [[nodiscard]] size_t chunk() const { return chunk_; }
  [[nodiscard]] Position position() const { return (chunk_ << 32) | (loaded_to_ - unread_.size()); }

  /// Makes the first record of that chunk the next one, or the record at an offset in it.
  void seek(size_t chunk, size_t offset = 0);

  /// Moves to the next record. After false, it may succeed again once the index is updated.
  bool next() {
    // Nearly every record has a one-byte size and lies inside the window.
    if (unread_.size() >= 2) {
      const auto size = static_cast<uint8_t>(unread_[1]);
      if (size < 0x80 && size + 2U <= unread_.size()) {
        take(2, size);
        return true;
      }
    }
    return next_slowly();
  }

  [[nodiscard]] format::RecordKind kind() const { return kind_; }
  [[nodiscard]] std::string_view payload() const { return payload_; }

  /// The payload of the next record, if that is of the given kind and is at hand.
  [[nodiscard]] std::optional<std::string_view> peek(format::RecordKind kind) const {
    const bool is_at_hand =
        unread_.size() >= 2 && unread_[0] == static_cast<char>(kind) &&
        static_cast<uint8_t>(unread_[1]) < std::min<size_t>(0x80, unread_.size() - 1);
    return is_at_hand ? std::optional(unread_.substr(2, static_cast<uint8_t>(unread_[1])))
                      : std::nullopt;
  }

  /// Decodes the record. Its strings last until the next call of `next`.
  template <typename Record>
  bool decode(Record& record) {
    if (format::decode(payload_, record)) {
      return true;
    }
    lose_rest_of_chunk();
    return false;
  }

  /// Counts the rest of the chunk as damage, and skips it.
  void lose_rest_of_chunk();

  /// Counts a launch whose description or kernel was lost.
  void lose_launch() {
    ++damage_.launches;
    note_damage();
  }

  /// These add a delta to one of the chunk's running values, and return the sum.
  uint64_t slot_after(int64_t delta) { return slot_ += static_cast<uint64_t>(delta); }
  int64_t time_after(int64_t delta) { return time_ = format::wrapping_add(time_, delta); }
  uint64_t id_after(int64_t delta) { return id_ += static_cast<uint64_t>(delta); }

  /// Whether records were lost since the last call, so that what they defined may be stale.
  bool take_gap() { return std::exchange(gap_, false); }

 private:
  void take(size_t head, size_t size) {
    kind_ = static_cast<format::RecordKind>(unread_[0]);
    payload_ = {unread_.data() + head, size};
    unread_.remove_prefix(head + size);
  }

  bool next_slowly();
  /// Loads at least `bytes` from the first unread one on, or returns false.
  bool load(size_t bytes);
  [[nodiscard]] size_t bytes_left() const;

  void note_damage() const;

  const std::filesystem::path* path_;
  const Lane* lane_;
  Damage damage_;  ///< In the current chunk.
  size_t chunk_ = 0;
  size_t loaded_to_ = 0;                 ///< Within the chunk's records.
  std::shared_ptr<std::string> window_;  ///< Shared with copies until either moves on.
  std::string_view unread_;
  format::RecordKind kind_ = format::RecordKind::kNote;
  std::string_view payload_;
  int64_t time_ = 0;
  uint64_t id_ = 0;
  uint64_t slot_ = 0;
  bool gap_ = false;
  bool written_over_ = false;
};

}  // namespace kerntap::read
