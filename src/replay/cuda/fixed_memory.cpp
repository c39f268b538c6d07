#include "replay/cuda/fixed_memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "format/captures/blocks.hpp"

namespace kerntap::replay::cuda {
namespace {

/// The driver takes a wish for an address only if that is a multiple of this.
constexpr uint64_t kReservationAlignment = uint64_t{32} << 20;

constexpr uint64_t kTailPieceBytes = uint64_t{128} << 20;

uint64_t rounded_up(uint64_t number, uint64_t step) {
  return (number + step - 1) / step * step;
}

std::string bytes_at(uint64_t address, uint64_t bytes) {
  std::string copy(bytes, '\0');
  require(more().cuMemcpyDtoH_v2(copy.data(), address, bytes), "reading the results");
  return copy;
}

}  // namespace

std::vector<FixedMemory::Range> FixedMemory::merged(std::vector<Range> ranges, uint64_t alignment) {
  std::ranges::sort(ranges, {}, &Range::begin);
  std::vector<Range> wholes;
  for (Range range : ranges) {
    range.begin -= range.begin % alignment;
    range.end = rounded_up(range.end, alignment);
    if (!wholes.empty() &&
        range.begin < wholes.back().end + (range.is_host == wholes.back().is_host ? 1 : 0)) {
      wholes.back().end = std::max(wholes.back().end, range.end);
    } else {
      wholes.push_back(range);
    }
  }
  return wholes;
}

FixedMemory::FixedMemory(const read::Capture& capture, CUdevice device) : capture_(capture) {
  on_device_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  on_device_.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
  size_t page_bytes = 0;
  require(more().cuMemGetAllocationGranularity(&page_bytes, &on_device_,
                                               CU_MEM_ALLOC_GRANULARITY_MINIMUM),
          "asking for the device's page size");
  std::vector<Range> wholes;
  std::vector<Range> backed;
  for (size_t index = 0; index < capture.start.regions.size(); ++index) {
    const capture::Region& region = capture.start.regions[index];
    if (region.kind == capture::Region::Kind::kVariable) {
      continue;
    }
    const uint64_t end = region.address + region.bytes();
    const bool is_host = region.kind == capture::Region::Kind::kHost;
    const Range tail{rounded_up(region.address + backed_bytes(capture, index), kTailPieceBytes),
                     end - (end % kTailPieceBytes)};
    wholes.push_back({region.address, end});
    backed.push_back({region.address, tail.begin < tail.end ? tail.begin : end, is_host});
    if (tail.begin < tail.end) {
      tails_.push_back({index, tail});
    }
    if (tail.begin < tail.end && tail.end < end) {
      backed.push_back({tail.end, end});
    }
  }
  for (const Range& range : merged(wholes, kReservationAlignment)) {
    reserve(range);
  }
  const std::vector<Range> pages = merged(backed, page_bytes);
  for (const Range& range : pages) {
    map(range, range.bytes());
  }
  for (const Tail& tail : tails_) {
    map(tail.range, kTailPieceBytes);
  }
  find_padding(pages, wholes);
}

FixedMemory::~FixedMemory() {
  api().synchronize();
  for (const Range& range : mapped_) {
    more().cuMemUnmap(range.begin, range.bytes());
  }
  for (const Range& range : reserved_) {
    more().cuMemAddressFree(range.begin, range.bytes());
  }
}

void FixedMemory::reserve(const Range& range) {
  CUdeviceptr granted = 0;
  const CUresult status = more().cuMemAddressReserve(&granted, range.bytes(), 0, range.begin, 0);
  if (status == CUDA_SUCCESS && granted == range.begin) {
    reserved_.push_back(range);
    return;
  }
  if (status == CUDA_SUCCESS) {
    more().cuMemAddressFree(granted, range.bytes());
  }
  throw ReplayError(fmt::format(
      "its memory must lie at the addresses {:#x} to {:#x}, as in the program, and the driver "
      "cannot "
      "give those to this process; try again, or capture the launch again on this machine",
      range.begin, range.end));
}

CUmemGenericAllocationHandle FixedMemory::create(uint64_t bytes, bool is_host) const {
  CUmemGenericAllocationHandle handle = 0;
  CUmemAllocationProp on_host = on_device_;
  constexpr int kHostNode = 3;  // CU_MEM_LOCATION_TYPE_HOST_NUMA is newer than CUDA 12.0's headers.
  on_host.location = {.type = static_cast<CUmemLocationType>(kHostNode), .id = 0};
  // Device memory in the place of pinned memory gives the same results, only sooner.
  if (!is_host || more().cuMemCreate(&handle, bytes, &on_host, 0) != CUDA_SUCCESS) {
    require(more().cuMemCreate(&handle, bytes, &on_device_, 0),
            fmt::format("allocating {} MiB for its memory", bytes >> 20));
  }
  return handle;
}

/// Each piece of the range gets the same memory.
void FixedMemory::map(const Range& range, uint64_t piece_bytes) {
  const CUmemGenericAllocationHandle handle = create(piece_bytes, range.is_host);
  for (uint64_t at = range.begin; at < range.end; at += piece_bytes) {
    require(more().cuMemMap(at, piece_bytes, 0, handle, 0), "mapping its memory");
    mapped_.push_back({at, at + piece_bytes});
  }
  more().cuMemRelease(handle);  // The mappings keep the memory.
  const CUmemAccessDesc access{on_device_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  require(more().cuMemSetAccess(range.begin, range.bytes(), &access, 1), "mapping its memory");
  require(api().fill_8(range.begin, 0, piece_bytes, nullptr), "clearing its memory");
}

void FixedMemory::find_padding(const std::vector<Range>& pages, std::vector<Range> used) {
  used = merged(std::move(used), 1);
  auto next = used.begin();
  for (const Range& page : pages) {
    for (uint64_t at = page.begin; at < page.end;) {
      next = std::find_if(next, used.end(), [at](const Range& one) { return one.end > at; });
      const uint64_t end = next != used.end() ? std::min(next->begin, page.end) : page.end;
      if (at < end) {
        padding_.push_back({at, end});
      }
      at = next != used.end() ? next->end : page.end;
    }
  }
}

/// The few pages after a tail are read like the rest of the region, if anything in them is set.
uint64_t FixedMemory::zeros_from(size_t region) {
  const auto tail = std::ranges::find(tails_, region, &Tail::region);
  if (tail == tails_.end()) {
    return UINT64_MAX;
  }
  const capture::Region& whole = capture_.start.regions[region];
  const uint64_t last_piece = tail->range.end - kTailPieceBytes;
  return capture::is_zero(bytes_at(last_piece, whole.address + whole.bytes() - last_piece))
             ? tail->range.begin - whole.address
             : UINT64_MAX;
}

uint64_t FixedMemory::take_stray_write() {
  uint64_t first = 0;
  for (const Range& range : padding_) {
    if (const std::string bytes = bytes_at(range.begin, range.bytes()); !capture::is_zero(bytes)) {
      first = first != 0 ? first : range.begin + bytes.find_first_not_of('\0');
      require(api().fill_8(range.begin, 0, range.bytes(), nullptr), "clearing its memory");
    }
  }
  return first;
}

}  // namespace kerntap::replay::cuda
