#include "read/file/chunk_index.hpp"

#include <algorithm>

namespace kerntap::read {
namespace {

bool is_chunk(const format::ChunkHeader& header) {
  return header.magic == format::kChunkMagic && header.check == format::chunk_check(header) &&
         header.chunk_bytes > 0 && header.chunk_bytes % format::kBlockBytes == 0 &&
         header.chunk_bytes <= format::kMaxChunkBytes;
}

std::optional<format::ChunkSummary> read_summary(const File& file, const Chunk& chunk) {
  format::ChunkSummary summary;
  const size_t bytes = file.read_at(&summary, sizeof summary,
                                    chunk.offset + sizeof(format::ChunkHeader) + chunk.capacity);
  return bytes == sizeof summary && summary.check == summary.expected_check()
             ? std::optional(summary)
             : std::nullopt;
}

}  // namespace

std::optional<format::ChunkHeader> Chunk::header(const File& file) const {
  format::ChunkHeader now{};
  file.read_at(&now, sizeof now, offset);
  return now.check == check && now.sequence == sequence ? std::optional(now) : std::nullopt;
}

void ChunkIndex::update(const File& file, const format::FileHeader& header) {
  reuses_ = header.reuses_chunks != 0;
  has_summaries_ = header.version >= 2;
  // Launches first. All that they refer to was written before them, so the second look finds it.
  find_new_chunks(file, header.file_bytes);
  find_reused_chunks(file);
  find_reused_chunks(file);  // A lane's next chunk may lie before one that was found.
  read_sizes(file, format::LaneKind::kIssues);
  read_sizes(file, format::LaneKind::kOutcomes);
  find_new_chunks(file, header.file_bytes);
  find_reused_chunks(file);
  read_sizes(file, format::LaneKind::kMemory);
  read_sizes(file, format::LaneKind::kDumps);
  read_sizes(file, format::LaneKind::kCatalog);
  find_new_chunks(file, header.file_bytes);
  read_sizes(file, format::LaneKind::kBlobs);
}

Chunk ChunkIndex::add(const format::ChunkHeader& header, uint64_t offset) {
  const Chunk chunk{
      .offset = offset,
      .capacity = static_cast<uint32_t>(header.chunk_bytes - sizeof header -
                                        (has_summaries_ ? sizeof(format::ChunkSummary) : 0)),
      .sequence = header.sequence,
      .check = header.check,
      .reusable = reuses_};
  if (header.lane == format::LaneKind::kFree) {
    return chunk;
  }
  Lane& lane = lanes_[{header.lane, header.writer}];
  // Reused chunks lie in the file out of order. One that cursors may have passed is left out.
  const auto next = std::ranges::upper_bound(lane, header.sequence, {}, &Chunk::sequence);
  if (next == lane.end() || (next->committed_bytes == 0 && !next->complete)) {
    lane.insert(next, chunk);
  }
  return chunk;
}

void ChunkIndex::find_reused_chunks(const File& file) {
  for (Chunk& place : reusable_) {
    format::ChunkHeader header{};
    file.read_at(&header, sizeof header, place.offset);
    if (is_chunk(header) && (header.check != place.check || header.sequence != place.sequence)) {
      place = add(header, place.offset);
    }
  }
}

void ChunkIndex::find_new_chunks(const File& file, uint64_t written_bytes) {
  format::ChunkHeader header{};
  while (file.read_at(&header, sizeof header, scanned_) == sizeof header) {
    if (is_chunk(header)) {
      if (const Chunk chunk = add(header, scanned_); reuses_) {
        reusable_.push_back(chunk);
      }
      scanned_ += header.chunk_bytes;
    } else if (scanned_ >= written_bytes) {
      return;  // The file is growing here.
    } else {
      stray_bytes_ += format::kBlockBytes;
      scanned_ += format::kBlockBytes;
    }
  }
}

void ChunkIndex::read_sizes(const File& file, format::LaneKind kind) {
  for (auto& [key, lane] : lanes_) {
    for (Chunk& chunk : lane) {
      if (key.first == kind && !chunk.complete) {
        if (has_summaries_ &&
            (kind == format::LaneKind::kIssues || kind == format::LaneKind::kOutcomes)) {
          chunk.summary = read_summary(file, chunk);  // Before the header, which vouches for it.
        }
        if (const auto header = chunk.header(file)) {
          chunk.committed_bytes =
              std::clamp(header->committed_bytes, chunk.committed_bytes, chunk.capacity);
        } else {
          chunk.committed_bytes = chunk.capacity;  // So that cursors find it gone, and see a gap.
          chunk.summary.reset();
        }
        chunk.complete = &chunk != &lane.back();
      }
    }
  }
}

}  // namespace kerntap::read
