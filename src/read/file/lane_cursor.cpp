#include "read/file/lane_cursor.hpp"

#include <algorithm>
#include <atomic>

#include "read/file/file.hpp"

namespace kerntap::read {
namespace {

constexpr size_t kWindowBytes = size_t{64} << 10;

}  // namespace

void LaneCursor::seek(size_t chunk, size_t offset) {
  chunk_ = chunk;
  loaded_to_ = chunk < lane_->size() ? std::min<size_t>(offset, lane()[chunk].committed_bytes) : 0;
  unread_ = {};
  damage_ = {};
  time_ = 0;
  id_ = slot_ = 0;
}

bool LaneCursor::next_slowly() {
  while (chunk_ < lane_->size()) {
    if (bytes_left() == 0) {
      if (!lane()[chunk_].complete) {
        return false;
      }
      seek(chunk_ + 1);
      gap_ = gap_ || lane()[chunk_].sequence != lane()[chunk_ - 1].sequence + 1;
      continue;
    }
    load(std::min(bytes_left(), 1 + format::kMaxVarintBytes));
    if (unread_.size() >= 2) {
      format::Decoder decoder(unread_.substr(1));
      uint64_t size = 0;
      decoder(size);
      const size_t head = unread_.size() - decoder.remaining();
      if (decoder.ok() && size <= bytes_left() - head && load(head + size)) {
        take(head, size);
        return true;
      }
    }
    lose_rest_of_chunk();
  }
  return false;
}

bool LaneCursor::load(size_t bytes) {
  if (unread_.size() < bytes) {
    const size_t from = loaded_to_ - unread_.size();
    if (window_.use_count() != 1) {
      window_ = std::make_shared<std::string>();
    }
    window_->resize(std::min(bytes_left(), std::max(bytes, kWindowBytes)));
    const uint64_t offset = lane()[chunk_].offset + sizeof(format::ChunkHeader) + from;
    const File file(*path_);
    unread_ = {window_->data(), file.read_at(window_->data(), window_->size(), offset)};
    // A chunk gets its new header before any new record, so the bytes were sound if it has none.
    written_over_ = lane()[chunk_].reusable && !lane()[chunk_].header(file);
    unread_ = written_over_ ? std::string_view() : unread_;
    loaded_to_ = from + unread_.size();
  }
  return unread_.size() >= bytes;
}

void LaneCursor::lose_rest_of_chunk() {
  if (!std::exchange(written_over_, false)) {
    damage_.bytes += std::max<size_t>(bytes_left(), 1);
    note_damage();
  }
  loaded_to_ = lane()[chunk_].committed_bytes;
  unread_ = {};
  gap_ = true;
}

void LaneCursor::note_damage() const {
  const auto raise = [](uint64_t& known, uint64_t found) {
    const std::atomic_ref shared(known);
    for (uint64_t seen = shared; seen < found && !shared.compare_exchange_weak(seen, found);) {
    }
  };
  raise(lane()[chunk_].damage.bytes, damage_.bytes);
  raise(lane()[chunk_].damage.launches, damage_.launches);
}

size_t LaneCursor::bytes_left() const {
  return lane()[chunk_].committed_bytes - loaded_to_ + unread_.size();
}

}  // namespace kerntap::read
