#include "format/captures/blocks.hpp"

#define XXH_INLINE_ALL
#include <sched.h>
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace kerntap::capture {
namespace {

constexpr uint64_t kChunkBytes = 8 * kBlockBytes;
constexpr size_t kMostThreads = 12;

/// Level 1 is the fastest that still codes the bytes by their frequency, which is all that makes
/// floating-point data smaller.
constexpr int kCompressionLevel = 1;

struct EntryHeader {
  uint64_t bytes;
  Hash hash;
};

size_t threads_for(std::span<const Chunk> chunks) {
  const uint64_t bytes = bytes_in(chunks);
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min({kMostThreads, static_cast<size_t>(cores), 1 + (bytes / (2 * kChunkBytes))});
}

}  // namespace

Hash hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

bool is_zero(std::string_view bytes) {
  // All bytes are zero if the first is, and if each equals the next.
  return bytes.empty() ||
         (bytes.front() == 0 && bytes.substr(1) == bytes.substr(0, bytes.size() - 1));
}

std::string entry_of(std::string_view payload) {
  const EntryHeader header{payload.size(), hash_of(payload)};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(payload);
}

std::optional<std::string_view> take_entry(std::string_view& bytes) {
  EntryHeader header{};
  if (bytes.copy(reinterpret_cast<char*>(&header), sizeof header) < sizeof header) {
    return std::nullopt;
  }
  const std::string_view payload = bytes.substr(sizeof header, header.bytes);
  bytes.remove_prefix(sizeof header + payload.size());
  const bool is_whole = payload.size() == header.bytes && hash_of(payload) == header.hash;
  return is_whole ? std::optional(payload) : std::nullopt;
}

bool decompress(std::string_view stored, std::span<char> out) {
  return ZSTD_decompress(out.data(), out.size(), stored.data(), stored.size()) == out.size();
}

std::string_view Compressor::compress(std::string_view bytes) {
  if (!context_) {
    context_ = std::shared_ptr<ZSTD_CCtx>(ZSTD_createCCtx(), ZSTD_freeCCtx);
    out_.resize(ZSTD_compressBound(kBlockBytes));
  }
  const size_t size =
      context_ ? ZSTD_compressCCtx(static_cast<ZSTD_CCtx*>(context_.get()), out_.data(),
                                   out_.size(), bytes.data(), bytes.size(), kCompressionLevel)
               : 0;
  if (size == 0 || ZSTD_isError(size) != 0) {
    throw std::bad_alloc();
  }
  return {out_.data(), size};
}

uint64_t bytes_in(std::span<const Chunk> chunks) {
  uint64_t bytes = 0;
  for (const Chunk& chunk : chunks) {
    bytes += chunk.bytes;
  }
  return bytes;
}

void add_chunks(std::vector<Chunk>& chunks, size_t region, uint64_t region_bytes,
                const std::function<bool(uint64_t block)>& is_wanted) {
  bool may_extend = false;
  for (uint64_t offset = 0; offset < region_bytes; offset += kBlockBytes) {
    const bool wanted = is_wanted(offset / kBlockBytes);
    if (wanted && (!may_extend || chunks.back().bytes == kChunkBytes)) {
      chunks.push_back({region, offset, 0});
    }
    if (wanted) {
      chunks.back().bytes += std::min(kBlockBytes, region_bytes - offset);
    }
    may_extend = wanted;
  }
}

void for_each_chunk(std::span<const Chunk> chunks,
                    const std::function<void(const ChunkInHand&)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto take_chunks = [&] {
    try {
      std::vector<char> room;
      Compressor compressor;
      for (size_t index = next++; index < chunks.size(); index = next++) {
        const Chunk& chunk = chunks[index];
        room.resize(std::max<size_t>(room.size(), chunk.bytes));
        work({chunk, std::span(room).first(chunk.bytes), compressor});
      }
    } catch (...) {
      next = chunks.size();
      const std::scoped_lock lock(mutex);
      failure = failure ? failure : std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    try {
      for (size_t count = threads_for(chunks); count > 1; --count) {
        helpers.emplace_back(take_chunks);
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The system allows no more threads, so those that have started do the work.
    }
    take_chunks();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace kerntap::capture
