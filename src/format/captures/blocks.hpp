// Hashes and compresses a capture's blocks, and works through much memory on several threads. The
// taps use it to save memory, and a replay uses it to restore and compare memory.
#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/captures/capture.hpp"

namespace kerntap::capture {

/// XXH3 with 128 bits.
Hash hash_of(std::string_view bytes);

bool is_zero(std::string_view bytes);

/// The hash of a block, or an empty Hash if the block is all zeros.
inline Hash hash_of_block(std::string_view bytes) {
  return is_zero(bytes) ? Hash() : hash_of(bytes);
}

/// Calls `visit` with the offset and the value of each aligned 64-bit word.
template <typename Visit>
void for_each_word(std::string_view bytes, Visit visit) {
  for (size_t offset = 0; offset + sizeof(uint64_t) <= bytes.size(); offset += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[offset], sizeof word);
    visit(offset, word);
  }
}

/// A capture's file is a series of entries, and each is the size of its payload, the hash of its
/// payload, and the payload.
std::string entry_of(std::string_view payload);

/// Takes one entry from the front of `bytes`. It returns nothing if that entry is damaged.
std::optional<std::string_view> take_entry(std::string_view& bytes);

/// Returns false unless `stored` is a frame that gives exactly as many bytes as `out` has.
bool decompress(std::string_view stored, std::span<char> out);

/// One thread's means of compressing blocks.
class Compressor {
 public:
  /// The result is valid until the next call. It throws std::bad_alloc.
  std::string_view compress(std::string_view bytes);

 private:
  std::shared_ptr<void> context_;
  std::string out_;
};

/// Some neighbouring blocks of one region, which are copied to or from a device at once.
struct Chunk {
  size_t region;
  uint64_t offset;
  uint64_t bytes;
};

uint64_t bytes_in(std::span<const Chunk> chunks);

/// Divides a region's blocks into chunks, and leaves out those for which `is_wanted` is false.
void add_chunks(std::vector<Chunk>& chunks, size_t region, uint64_t region_bytes,
                const std::function<bool(uint64_t block)>& is_wanted);

/// A chunk, with the room that its thread has to work on it.
struct ChunkInHand : Chunk {
  std::span<char> data;  ///< It has `bytes` bytes, with unknown values.
  Compressor& compressor;

  /// Calls `visit` with the index and the bytes of each block.
  template <typename Visit>
  void for_each_block(Visit visit) const {
    for (uint64_t at = 0; at < bytes; at += kBlockBytes) {
      visit((offset + at) / kBlockBytes, data.subspan(at, std::min(kBlockBytes, bytes - at)));
    }
  }
};

/// Calls `work` for each chunk, on several threads if there is enough to do. If a call throws, the
/// remaining chunks are dropped and the exception is thrown here.
void for_each_chunk(std::span<const Chunk> chunks,
                    const std::function<void(const ChunkInHand&)>& work);

inline std::string_view view_of(std::span<const char> bytes) {
  return {bytes.data(), bytes.size()};
}

}  // namespace kerntap::capture
