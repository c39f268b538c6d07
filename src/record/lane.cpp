#include "record/lane.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace kerntap::record {
namespace {

/// Chunks double from 4 KiB to 256 KiB, and are of 1 MiB from 8 MiB on: a quiet thread wastes
/// little, and a busy one seldom grows the file.
size_t usual_blocks(uint32_t sequence) {
  return size_t{1} << (sequence < 37 ? std::min(sequence, 6U) : 8);
}

}  // namespace

bool Lane::start_chunk(size_t bytes) {
  const size_t blocks =
      (sizeof(format::ChunkHeader) + bytes + format::kBlockBytes - 1) / format::kBlockBytes;
  const size_t chunk_bytes = std::max(blocks, usual_blocks(sequence_)) * format::kBlockBytes;
  if (chunk_bytes > format::kMaxChunkBytes) {
    return false;
  }
  earlier_.reserve(earlier_.size() + 1);
  ProcessFile::Chunk chunk = file_.add_chunk({.chunk_bytes = static_cast<uint32_t>(chunk_bytes),
                                              .lane = kind_,
                                              .writer = writer_,
                                              .sequence = sequence_},
                                             blocks * format::kBlockBytes);
  if (chunk.mapping.empty()) {
    return false;
  }
  if (sequence_++ > 0 && keeps_last() && kind_ != format::LaneKind::kCatalog) {
    earlier_.push_back(held_);
  }
  held_ = {.offset = chunk.offset, .bytes = chunk.bytes, .lane = kind_};
  chunk_ = std::move(chunk.mapping);
  committed_ = &reinterpret_cast<format::ChunkHeader*>(chunk_.data())->committed_bytes;
  next_ = chunk_.data() + sizeof(format::ChunkHeader);
  end_ = chunk_.data() + chunk.bytes;
  bases_ = {};
  if (kind_ != format::LaneKind::kMemory) {
    spend_earlier_chunks(earlier_.size());
  }
  return true;
}

void Lane::spend_earlier_chunks(size_t count) {
  for (; count > 0; --count) {
    file_.spend(earlier_.front());
    earlier_.erase(earlier_.begin());
  }
}

void Lane::widen_size(size_t size) {
  std::array<char, format::kMaxVarintBytes> encoded{};
  const auto width = static_cast<size_t>(format::put_varint(encoded.data(), size) - encoded.data());
  std::memmove(next_ + 1 + width, next_ + 2, size);
  std::memcpy(next_ + 1, encoded.data(), width);
  next_ += 1 + width + size;
}

}  // namespace kerntap::record
