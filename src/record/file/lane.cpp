#include "record/file/lane.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "record/clock.hpp"

namespace kerntap::record {
namespace {

/// A new chunk is an eighth of the lane so far, within 4 KiB and 1 MiB. So little of the file is
/// empty, and a busy thread seldom has to grow it.
size_t usual_blocks(uint64_t lane_bytes) {
  return std::clamp<size_t>(lane_bytes / 8 / format::kBlockBytes, 1, 256);
}

}  // namespace

bool Lane::start_chunk(size_t bytes, bool continues_run) {
  constexpr size_t kOwnBytes = sizeof(format::ChunkHeader) + sizeof(format::ChunkSummary);
  const size_t blocks = (kOwnBytes + bytes + format::kBlockBytes - 1) / format::kBlockBytes;
  const size_t chunk_bytes = std::max(blocks, usual_blocks(all_bytes_)) * format::kBlockBytes;
  if (chunk_bytes > format::kMaxChunkBytes) {
    return false;
  }
  const bool is_memory = kind_ == format::LaneKind::kMemory;
  ProcessFile::Chunk chunk =
      file_.add_chunk({.chunk_bytes = static_cast<uint32_t>(chunk_bytes),
                       .lane = kind_,
                       .writer = writer_,
                       .sequence = sequence_},
                      blocks * format::kBlockBytes, is_memory ? nullptr : &run_);
  // On a full disk, the file may have taken this lane's own chunks.
  const bool has_lost_run = will_be_reused() && run_.chunks.empty();
  if (has_lost_run) {
    end_ = next_;
    stored_summary_ = nullptr;
  }
  if (chunk.mapping.empty()) {
    return false;
  }
  summary_.flags |= format::ChunkSummary::kIsClosed;
  store_summary();

  ++sequence_;
  chunk_ = std::move(chunk.mapping);
  committed_ = &reinterpret_cast<format::ChunkHeader*>(chunk_.data())->committed_bytes;
  next_ = chunk_.data() + sizeof(format::ChunkHeader);
  end_ = stored_summary_ = chunk_.data() + chunk.place.bytes - sizeof summary_;
  bases_ = {};
  summary_ = {.began_ns = now_ns(), .earlier_fingerprints = fingerprints_};
  store_summary();

  begins_run_ = sequence_ == 1 || has_lost_run || (!continues_run && !is_memory);
  if (begins_run_) {
    if (!run_.chunks.empty()) {
      file_.spend(std::exchange(run_, {}), kind_);
    }
    run_began_at_ = chunk.position;
    run_bytes_ = 0;
  }
  if (will_be_reused()) {
    run_.chunks.push_back(chunk.place);
    run_.position = chunk.position;
  }
  run_bytes_ += chunk.place.bytes;
  all_bytes_ += chunk.place.bytes;
  return true;
}

void Lane::store_summary() {
  if (stored_summary_ != nullptr) {
    summary_.check = summary_.expected_check();
    std::memcpy(stored_summary_, &summary_, sizeof summary_);
  }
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
