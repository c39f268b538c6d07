#include "record/file/lane.hpp"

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

bool Lane::start_chunk(size_t bytes, bool continues_run) {
  const size_t blocks =
      (sizeof(format::ChunkHeader) + bytes + format::kBlockBytes - 1) / format::kBlockBytes;
  const size_t chunk_bytes = std::max(blocks, usual_blocks(sequence_)) * format::kBlockBytes;
  if (chunk_bytes > format::kMaxChunkBytes) {
    return false;
  }
  const bool is_reused = will_be_reused();
  const bool is_memory = kind_ == format::LaneKind::kMemory;
  ProcessFile::Chunk chunk =
      file_.add_chunk({.chunk_bytes = static_cast<uint32_t>(chunk_bytes),
                       .lane = kind_,
                       .writer = writer_,
                       .sequence = sequence_},
                      blocks * format::kBlockBytes, is_memory ? nullptr : &run_);
  if (chunk.mapping.empty()) {
    end_ = is_reused && run_.chunks.empty() ? next_ : end_;  // The file may have taken this chunk.
    return false;
  }
  ++sequence_;
  chunk_ = std::move(chunk.mapping);
  committed_ = &reinterpret_cast<format::ChunkHeader*>(chunk_.data())->committed_bytes;
  next_ = chunk_.data() + sizeof(format::ChunkHeader);
  end_ = chunk_.data() + chunk.place.bytes;
  bases_ = {};
  if (!is_reused) {
    return true;
  }
  if (!continues_run && !is_memory && !run_.chunks.empty()) {
    file_.spend(std::exchange(run_, {}), kind_);
  }
  if (run_.chunks.empty()) {
    run_began_at_ = chunk.position;
    run_bytes_ = 0;
  }
  run_.chunks.push_back(chunk.place);
  run_.position = chunk.position;
  run_bytes_ += chunk.place.bytes;
  return true;
}

void Lane::spend_front_of_run(size_t count) {
  const auto end = run_.chunks.begin() + static_cast<ptrdiff_t>(count);
  ChunkRun front{.chunks = {run_.chunks.begin(), end}, .position = run_.position};
  run_.chunks.erase(run_.chunks.begin(), end);
  run_began_at_ = run_.position;
  run_bytes_ = 0;
  file_.spend(std::move(front), kind_);
}

void Lane::widen_size(size_t size) {
  std::array<char, format::kMaxVarintBytes> encoded{};
  const auto width = static_cast<size_t>(format::put_varint(encoded.data(), size) - encoded.data());
  std::memmove(next_ + 1 + width, next_ + 2, size);
  std::memcpy(next_ + 1, encoded.data(), width);
  next_ += 1 + width + size;
}

}  // namespace kerntap::record
