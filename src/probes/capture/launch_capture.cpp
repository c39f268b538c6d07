#include "probes/capture/launch_capture.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "format/captures/fields.hpp"
#include "probes/capture/chooser.hpp"
#include "taps/common/signals_blocked.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::probes {
namespace {

using capture::Block;
using capture::ChunkInHand;
using capture::End;
using capture::Region;

/// A program may pass a pointer to just before an array, as for indices that begin at 1. So an
/// argument that points into no used memory also leads to any that begins within this distance.
constexpr uint64_t kMostBytesBeforeArray = uint64_t{64} << 10;

constexpr const char* kNoHostMemory = "the host ran out of memory";

void sort_blocks(capture::Contents& contents) {
  std::ranges::sort(contents.blocks, {}, &Block::index);
}

/// Reads the chunks on several threads, and calls `take` for each block that is not all zeros.
template <typename Take>
void read_blocks(std::span<const capture::Chunk> chunks, const std::vector<Region>& regions,
                 CapturedMemory& memory, Take take) {
  const taps::SignalsBlocked blocked;
  capture::for_each_chunk(chunks, [&](const ChunkInHand& chunk) {
    memory.read(chunk.region, regions[chunk.region], chunk.offset, chunk.data);
    chunk.for_each_block([&](uint64_t index, std::span<char> data) {
      if (const std::string_view bytes = capture::view_of(data); !capture::is_zero(bytes)) {
        take(chunk, index, bytes);
      }
    });
  });
}

}  // namespace

int64_t capture_patience_ns(int64_t usual_ns) {
  return capture_orders().patience_ns != 0 ? capture_orders().patience_ns : usual_ns;
}

End wait_for(int64_t patience_ns, const std::function<Progress()>& look) {
  for (const int64_t begin_ns = kerntap_recorder_now_ns();;) {
    Progress progress = look();
    const int64_t waited_ns = kerntap_recorder_now_ns() - begin_ns;
    if (!progress.error.empty()) {
      return {.kind = End::Kind::kFailed, .detail = std::move(progress.error)};
    }
    if (progress.has_ended || waited_ns > patience_ns) {
      return {.kind = progress.has_ended ? End::Kind::kFinished : End::Kind::kRunning,
              .waited_ns = waited_ns};
    }
    std::this_thread::sleep_for(
        std::chrono::nanoseconds(std::min<int64_t>(waited_ns / 8, 5'000'000)));
  }
}

void require_earlier_work_finished(const End& ending) {
  if (ending.kind == End::Kind::kFailed) {
    throw Refused("the work in front of it failed with " + ending.detail);
  }
  if (ending.kind == End::Kind::kUnsaved) {
    throw Refused(ending.detail);
  }
  if (ending.kind != End::Kind::kFinished) {
    throw Refused("the work in front of it had not finished after " +
                  std::to_string(ending.waited_ns / 1'000'000) +
                  " ms, and may be waiting for the program; if it is only slow, raise "
                  "--capture-wait");
  }
}

bool LaunchCapture::begin(const std::function<void()>& describe) noexcept {
  bool has_begun = false;
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    try {
      files_ = std::make_unique<CaptureFiles>(start_.launch);
      describe();
      files_->append_entry(capture::pack(start_));
      has_begun = true;
    } catch (const Refused& refused) {
      refuse(refused.what());
    } catch (const std::bad_alloc&) {
      refuse(kNoHostMemory);
    }
  });
  return has_begun;
}

void LaunchCapture::refuse(const std::string& reason) noexcept {
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    const capture::Start refusal{.launch = start_.launch,
                                 .kernel = start_.kernel,
                                 .host_ns = start_.host_ns,
                                 .backend = start_.backend,
                                 .symbol = start_.symbol,
                                 .requests = start_.requests,
                                 .refusal = reason};
    if (!files_) {
      files_ = std::make_unique<CaptureFiles>(start_.launch);
    }
    files_->append_entry(capture::pack(refusal));
  });
}

/// A stale pointer can lead to memory that cannot be read, such as a mapping without access. A
/// kernel could not use that either, so it is left out.
void LaunchCapture::add_piece(CapturedMemory& memory, const AddressMap::Piece& piece,
                              uint64_t found_in) {
  if (!seen_addresses_.insert(piece.address).second) {
    return;
  }
  Region region{.kind = piece.kind,
                .address = piece.address,
                .before = {.bytes = piece.bytes},
                .found_in = found_in};
  try {
    std::array<char, 1> first{};
    memory.read(start_.regions.size(), region, 0, first);
  } catch (const Refused& refused) {
    start_.caveats.push_back(std::string("Some memory that it points to was left out, because ") +
                             refused.what() + '.');
    return;
  }
  if (piece.is_borrowed) {
    start_.caveats.emplace_back(
        "It points to memory that another process, graph or module owns and may have been "
        "writing.");
  }
  start_.regions.push_back(std::move(region));
}

void LaunchCapture::follow_arguments(CapturedMemory& memory, const AddressMap& map) {
  const std::vector<Region> listed = start_.regions;
  const auto follow = [&](size_t /*offset*/, uint64_t word) {
    if (std::ranges::any_of(listed, [word](const Region& region) { return region.holds(word); })) {
      return;
    }
    const AddressMap::Piece* piece = map.find(word);
    if (piece != nullptr) {
      add_piece(memory, *piece, 0);
    } else if (const auto unlisted = memory.allocation_at(word)) {
      const AddressMap::Piece* next = map.next_used(unlisted->address - 1);
      if (next == nullptr || next->address >= unlisted->address + unlisted->bytes) {
        add_piece(memory, *unlisted, 0);
      }
    }
    const AddressMap::Piece* next =
        piece == nullptr || piece->is_spare ? map.next_used(word) : nullptr;
    if (next != nullptr && next->address - word <= kMostBytesBeforeArray) {
      add_piece(memory, *next, 0);
    }
  };
  for (const capture::Argument& argument : start_.arguments) {
    capture::for_each_word(argument.value, follow);
  }
}

std::vector<capture::Chunk> LaunchCapture::chunks_from(size_t first, CapturedMemory& memory) const {
  std::vector<capture::Chunk> chunks;
  for (size_t index = first; index < start_.regions.size(); ++index) {
    const std::vector<bool> zeros = memory.zero_blocks(start_.regions[index]);
    capture::add_chunks(chunks, index, start_.regions[index].bytes(), [&zeros](uint64_t block) {
      return block >= zeros.size() || !zeros[block];
    });
  }
  return chunks;
}

void LaunchCapture::save_inputs(CapturedMemory& memory, const AddressMap& map) {
  std::vector<Region>& regions = start_.regions;
  for (const Region& region : regions) {
    seen_addresses_.insert(region.address);
  }
  follow_arguments(memory, map);
  for (const AddressMap::Piece& piece : map.pieces()) {
    if (capture_orders().saves_all_memory) {
      add_piece(memory, piece, 0);
    }
  }
  // Each round saves the regions that the round before it has found.
  uint64_t total_bytes = 0;
  for (size_t saved = 0; saved < regions.size();) {
    const std::vector<capture::Chunk> chunks = chunks_from(saved, memory);
    if (total_bytes += capture::bytes_in(chunks); total_bytes > capture_orders().limit_bytes) {
      throw Refused("it can reach " + size_text(total_bytes) +
                    " of memory or more, and the limit is " +
                    size_text(capture_orders().limit_bytes) + "; raise --capture-limit");
    }
    files_->require_room(capture::bytes_in(chunks));
    std::mutex mutex;
    std::map<const AddressMap::Piece*, size_t> found;  // With the first region that points to each.
    read_blocks(chunks, regions, memory,
                [&](const ChunkInHand& chunk, uint64_t index, std::string_view bytes) {
                  const Block block = files_->store(index, bytes, chunk.compressor);
                  std::set<const AddressMap::Piece*> targets;
                  capture::for_each_word(bytes, [&](size_t /*offset*/, uint64_t word) {
                    if (const auto* piece = map.find(word); piece != nullptr && !piece->is_spare) {
                      targets.insert(piece);
                    }
                  });
                  const std::scoped_lock lock(mutex);
                  regions[chunk.region].before.blocks.push_back(block);
                  for (const AddressMap::Piece* piece : targets) {
                    size_t& holder = found.try_emplace(piece, chunk.region).first->second;
                    holder = std::min(holder, chunk.region);
                  }
                });
    for (; saved < regions.size(); ++saved) {
      sort_blocks(regions[saved].before);
    }
    for (const auto& [piece, holder] : found) {
      add_piece(memory, *piece, holder + 1);
    }
  }
}

std::vector<capture::Contents> LaunchCapture::save_results(CapturedMemory& memory) {
  std::vector<capture::Contents> after;
  for (const Region& region : start_.regions) {
    after.push_back({.bytes = region.bytes()});
  }
  std::mutex mutex;
  read_blocks(chunks_from(0, memory), start_.regions, memory,
              [&](const ChunkInHand& chunk, uint64_t index, std::string_view bytes) {
                // Nothing tells beforehand how much has changed, so each chunk checks for room.
                if (index * capture::kBlockBytes == chunk.offset) {
                  files_->require_room(chunk.bytes);
                }
                const Block block = files_->store(index, bytes, chunk.compressor);
                const std::scoped_lock lock(mutex);
                after[chunk.region].blocks.push_back(block);
              });
  std::ranges::for_each(after, sort_blocks);
  return after;
}

void LaunchCapture::finish(End ending, CapturedMemory& memory) noexcept {
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    try {
      if (ending.kind == End::Kind::kFinished) {
        ending.after = save_results(memory);
      }
      files_->append_entry(capture::pack(ending));
      return;
    } catch (const Refused& refused) {
      ending = {.kind = End::Kind::kUnsaved, .detail = refused.what()};
    } catch (const std::bad_alloc&) {
      ending = {.kind = End::Kind::kUnsaved, .detail = kNoHostMemory};
    }
    files_->append_entry(capture::pack(ending));
  });
}

}  // namespace kerntap::probes
