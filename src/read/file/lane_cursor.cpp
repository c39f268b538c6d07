#include "read/file/lane_cursor.hpp"

#include <algorithm>

#include "read/file/file.hpp"
#include "read/support/meter.hpp"

namespace kerntap::read {
namespace {

constexpr size_t kWindowBytes = size_t{64} << 10;

}  // namespace

bool LaneCursor::next_slowly() {
  while (chunk_ < lane_.size()) {
    if (bytes_left() == 0) {
      if (!lane_[chunk_].complete) {
        return false;
      }
      ++chunk_;
      gap_ = gap_ || lane_[chunk_].sequence != lane_[chunk_ - 1].sequence + 1;
      loaded_to_ = 0;
      time_ = 0;
      id_ = 0;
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
    const uint64_t offset = lane_[chunk_].offset + sizeof(format::ChunkHeader) + from;
    const File file(path_);
    unread_ = {window_->data(), file.read_at(window_->data(), window_->size(), offset)};
    // A chunk gets its new header before any new record, so the bytes were sound if it has none.
    written_over_ = lane_[chunk_].reusable && !lane_[chunk_].header(file);
    unread_ = written_over_ ? std::string_view() : unread_;
    const size_t loaded_before = std::exchange(loaded_to_, from + unread_.size());
    if (is_metered_ && loaded_to_ > loaded_before) {
      meter.done += loaded_to_ - loaded_before;
    }
  }
  return unread_.size() >= bytes;
}

void LaneCursor::lose_rest_of_chunk() {
  if (!std::exchange(written_over_, false) && damage_ != nullptr) {
    damage_->bytes += std::max<size_t>(bytes_left(), 1);
  }
  loaded_to_ = lane_[chunk_].committed_bytes;
  unread_ = {};
  gap_ = true;
}

size_t LaneCursor::bytes_left() const {
  return lane_[chunk_].committed_bytes - loaded_to_ + unread_.size();
}

}  // namespace kerntap::read
