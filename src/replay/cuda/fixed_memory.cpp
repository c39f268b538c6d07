#include "replay/cuda/fixed_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "format/captures/blocks.hpp"
#include "replay/device.hpp"

namespace kerntap::replay::cuda {
namespace {

/// The driver takes a wish for an address only if that is a multiple of this.
constexpr uint64_t kReservationAlignment = uint64_t{32} << 20;

uint64_t rounded_up(uint64_t number, uint64_t step) {
  return (number + step - 1) / step * step;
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

FixedMemory::FixedMemory(const read::Capture& capture, CUdevice device, CUcontext context)
    : context_(context) {
  on_device_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  on_device_.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
  size_t page_bytes = 0;
  require(more().cuMemGetAllocationGranularity(&page_bytes, &on_device_,
                                               CU_MEM_ALLOC_GRANULARITY_MINIMUM),
          "asking for the device's page size");
  std::vector<Range> used;
  for (const capture::Region& region : capture.start.regions) {
    if (region.kind != capture::Region::Kind::kVariable) {
      used.push_back({region.address, region.address + region.bytes(),
                      region.kind == capture::Region::Kind::kHost});
    }
  }
  const std::vector<Range> pages = merged(used, page_bytes);
  std::vector<Range> all(pages.size());
  std::ranges::transform(pages, all.begin(), [](Range one) { return Range{one.begin, one.end}; });
  for (const auto& [address, bytes] : capture.voids) {
    all.push_back({address, address + bytes});
  }
  for (const Range& range : merged(all, kReservationAlignment)) {
    reserve(range);
  }
  for (const Range& range : pages) {
    map(range, range.bytes());
  }
  find_padding(pages, std::move(used));
  for (const auto& [address, bytes] : capture.voids) {
    map({address, address + bytes}, read::Capture::kVoidPieceBytes);
    padding_.push_back({address, address + read::Capture::kVoidPieceBytes});
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the driver's functions.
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
      "cannot give those to this process; try again, or capture the launch again on this machine",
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

uint64_t FixedMemory::take_stray_write() {
  std::vector<capture::Chunk> chunks;
  for (size_t index = 0; index < padding_.size(); ++index) {
    capture::add_chunks(chunks, index, padding_[index].bytes(), [](uint64_t) { return true; });
  }
  std::mutex mutex;
  uint64_t first = UINT64_MAX;
  capture::for_each_chunk(chunks, [&](const capture::ChunkInHand& chunk) {
    const uint64_t address = padding_[chunk.region].begin + chunk.offset;
    api().set_context(context_);
    require(more().cuMemcpyDtoH_v2(chunk.data.data(), address, chunk.bytes), "reading the results");
    if (const std::string_view bytes = capture::view_of(chunk.data); !capture::is_zero(bytes)) {
      require(api().fill_8(address, 0, chunk.bytes, nullptr), "clearing its memory");
      const std::scoped_lock lock(mutex);
      first = std::min(first, address + first_written(bytes));
    }
  });
  return first != UINT64_MAX ? first : 0;
}

}  // namespace kerntap::replay::cuda
