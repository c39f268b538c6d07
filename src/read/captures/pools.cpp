#include "read/captures/pools.hpp"

#include <set>

#include "format/captures/blocks.hpp"

namespace kerntap::read {
namespace {

using capture::Contents;
using capture::kBlockBytes;

constexpr uint64_t kLeastPoolBytes = uint64_t{4} << 30;

/// The driver maps memory in pages of this size.
constexpr uint64_t kPageBytes = uint64_t{2} << 20;

/// A kernel may use zeros behind a pointer as scratch space, and leave them as it found them. So
/// this much stays after any data or pointer. Without a reference nothing shows where the results
/// go, so far more stays.
constexpr uint64_t kMarginBytes = uint64_t{64} << 20;
constexpr uint64_t kMarginWithoutReferenceBytes = uint64_t{4} << 30;

std::set<uint64_t> used_offsets(const Capture& capture, size_t index) {
  const capture::Region& pool = capture.start.regions[index];
  std::set<uint64_t> offsets = {0};
  for (const Contents* contents :
       {&pool.before, capture.has_reference() ? &capture.end.after[index] : &pool.before}) {
    for (const capture::Block& block : contents->blocks) {
      offsets.insert(block.index * kBlockBytes);
    }
  }
  for (const capture::Argument& argument : capture.start.arguments) {
    capture::for_each_word(argument.value, [&](size_t /*offset*/, uint64_t word) {
      if (pool.holds(word)) {
        offsets.insert(word - pool.address);
      }
    });
  }
  return offsets;
}

Contents part_of(const Contents& whole, uint64_t begin, uint64_t end) {
  Contents part{.bytes = end - begin};
  for (capture::Block block : whole.blocks) {
    if (block.index * kBlockBytes >= begin && block.index * kBlockBytes < end) {
      block.index -= begin / kBlockBytes;
      part.blocks.push_back(block);
    }
  }
  return part;
}

void divide_pool(Capture& capture, size_t index) {
  std::vector<capture::Region>& regions = capture.start.regions;
  std::vector<Contents>& after = capture.end.after;
  const capture::Region pool = regions[index];
  const Contents pool_after = capture.has_reference() ? after[index] : Contents();
  const uint64_t margin = capture.has_reference() ? kMarginBytes : kMarginWithoutReferenceBytes;
  uint64_t begin = 0;
  const auto add_part = [&](uint64_t end) {
    capture::Region& part = begin == 0 ? regions[index] : regions.emplace_back();
    part = {.address = pool.address + begin,
            .before = part_of(pool.before, begin, end),
            .found_in = pool.found_in};
    if (capture.has_reference()) {
      (begin == 0 ? after[index] : after.emplace_back()) = part_of(pool_after, begin, end);
    }
  };
  std::set<uint64_t> offsets = used_offsets(capture, index);
  offsets.insert(pool.bytes());
  for (uint64_t last = 0; const uint64_t offset : offsets) {
    const uint64_t void_end = offset - (offset % kPageBytes);
    const uint64_t void_bytes =
        (void_end - std::min(void_end, std::exchange(last, offset) + margin)) /
        Capture::kVoidPieceBytes * Capture::kVoidPieceBytes;
    if (void_bytes > 0) {
      add_part(void_end - void_bytes);
      capture.voids.push_back({pool.address + void_end - void_bytes, void_bytes});
      begin = void_end;
    }
  }
  if (begin < pool.bytes()) {
    add_part(pool.bytes());
  }
}

}  // namespace

void cut_out_voids(Capture& capture) {
  for (size_t index = capture.start.regions.size(); index-- > 0;) {
    const capture::Region& region = capture.start.regions[index];
    if (region.kind == capture::Region::Kind::kDevice && region.bytes() >= kLeastPoolBytes &&
        region.address % kPageBytes == 0) {
      divide_pool(capture, index);
    }
  }
}

}  // namespace kerntap::read
