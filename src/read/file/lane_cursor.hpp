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

/// Steps through a lane's records, holding only a window of them in memory.
class LaneCursor {
 public:
  LaneCursor(const std::filesystem::path& path, const Lane& lane, Damage& damage)
      : path_(path), lane_(lane), damage_(&damage) {}

  /// From now on, the bytes that it loads advance the meter.
  void count_on_meter() { is_metered_ = true; }

  /// A cursor at the same place, for looking ahead. It leaves damage for this one to count.
  [[nodiscard]] LaneCursor scout() const {
    LaneCursor copy = *this;
    copy.damage_ = nullptr;
    copy.is_metered_ = false;
    return copy;
  }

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

  /// Apply a delta to the chunk's running value, and return the sum.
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

  const std::filesystem::path& path_;
  const Lane& lane_;
  Damage* damage_;
  size_t chunk_ = 0;
  size_t loaded_to_ = 0;                 ///< Within the chunk's records.
  std::shared_ptr<std::string> window_;  ///< Shared with scouts until either moves on.
  std::string_view unread_;
  format::RecordKind kind_ = format::RecordKind::kNote;
  std::string_view payload_;
  int64_t time_ = 0;
  uint64_t id_ = 0;
  bool gap_ = false;
  bool is_metered_ = false;
  bool written_over_ = false;
};

}  // namespace kerntap::read
