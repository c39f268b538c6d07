#include "replay/memory_state.hpp"

#include <algorithm>

namespace kerntap::replay {

using capture::ChunkInHand;

MemoryState::MemoryState(const Job& job, Device& device)
    : regions_(job.capture.start.regions), blocks_(job.blocks), device_(device) {
  for (const capture::Region& region : regions_) {
    states_.emplace_back(region.before.block_count());
  }
}

void MemoryState::restore() {
  std::vector<capture::Chunk> chunks;
  for (size_t index = 0; index < regions_.size(); ++index) {
    const capture::Region& region = regions_[index];
    // Each variant has variables of its own, and they do not begin as zeros.
    capture::add_chunks(chunks, index, region.bytes(), [&](uint64_t block) {
      const BlockState& state = states_[index][block];
      return region.kind == capture::Region::Kind::kVariable || state.has_pointers ||
             state.hash != read::hash_at(region.before, block);
    });
  }
  capture::for_each_chunk(chunks, [this](const ChunkInHand& chunk) {
    chunk.for_each_block([&](uint64_t index, std::span<char> data) {
      BlockState& state = states_[chunk.region][index] = {};
      if (const capture::Block* block = read::block_at(regions_[chunk.region].before, index)) {
        blocks_.read(*block, data);
        state = {block->hash, device_.translation().to_replay(data)};
      } else {
        std::ranges::fill(data, 0);
      }
    });
    device_.write(chunk.region, chunk.offset, chunk.data);
  });
}

capture::Hash MemoryState::read_back() {
  std::vector<capture::Chunk> chunks;
  for (size_t index = 0; index < regions_.size(); ++index) {
    capture::add_chunks(chunks, index, regions_[index].bytes(), [](uint64_t) { return true; });
  }
  capture::for_each_chunk(chunks, [this](const ChunkInHand& chunk) {
    device_.read(chunk.region, chunk.offset, chunk.data);
    chunk.for_each_block([&](uint64_t index, std::span<char> data) {
      const bool has_pointers = device_.translation().to_program(data);
      states_[chunk.region][index] = {capture::hash_of_block(capture::view_of(data)), has_pointers};
    });
  });
  std::string hashes;
  for (const std::vector<BlockState>& states : states_) {
    for (const BlockState& state : states) {
      hashes.append(reinterpret_cast<const char*>(&state.hash), sizeof state.hash);
    }
  }
  return capture::hash_of(hashes);
}

std::vector<uint64_t> MemoryState::differing_blocks(size_t region,
                                                    const capture::Contents& contents) const {
  std::vector<uint64_t> indices;
  for (uint64_t index = 0; index < states_[region].size(); ++index) {
    if (states_[region][index].hash != read::hash_at(contents, index)) {
      indices.push_back(index);
    }
  }
  return indices;
}

std::string MemoryState::part(size_t region, uint64_t offset, uint64_t bytes) const {
  // It reads whole words, so that the pointers among them can be translated.
  constexpr uint64_t kWord = sizeof(uint64_t);
  const uint64_t begin = offset / kWord * kWord;
  const uint64_t end =
      std::min((offset + bytes + kWord - 1) / kWord * kWord, regions_[region].bytes());
  std::string words(end - begin, '\0');
  device_.read(region, begin, words);
  device_.translation().to_program(words);
  words.erase(0, offset - begin).resize(bytes);
  return words;
}

}  // namespace kerntap::replay
