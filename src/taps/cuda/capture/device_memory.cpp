#include "taps/cuda/capture/device_memory.hpp"

#include <array>
#include <map>

#include "taps/common/survive.hpp"
#include "taps/cuda/capture/own_calls.hpp"

namespace kerntap::cuda {
namespace {

/// JAX and TensorFlow take most of the device as one allocation, and use little of it. In a region
/// of this size, a kernel first finds the blocks that are worth copying.
constexpr uint64_t kLargeRegionBytes = uint64_t{1} << 30;
constexpr size_t kMostSearchedBlocks = size_t{1} << 21;
constexpr unsigned kSearchThreads = 256;

/// Each thread block looks at one block of memory, and sets its flag if any bit there is set.
constexpr const char* kSearchPtx = R"(
.version 7.0
.target sm_52
.address_size 64
.visible .entry kerntap_find_used_blocks(.param .u64 memory, .param .u64 block_bytes,
                                         .param .u64 flags) {
  .reg .pred %more, %used;
  .reg .b32 %block, %thread, %threads;
  .reg .b64 %at, %end, %bytes, %step, %first, %second, %bits, %flag, %index;
  ld.param.u64 %at, [memory];
  ld.param.u64 %bytes, [block_bytes];
  ld.param.u64 %flag, [flags];
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mov.u32 %threads, %ntid.x;
  cvt.u64.u32 %index, %block;
  mad.lo.u64 %at, %index, %bytes, %at;
  add.u64 %end, %at, %bytes;
  mad.wide.u32 %at, %thread, 16, %at;
  mul.wide.u32 %step, %threads, 16;
  mov.b64 %bits, 0;
next:
  ld.v2.b64 {%first, %second}, [%at];
  or.b64 %bits, %bits, %first;
  or.b64 %bits, %bits, %second;
  add.u64 %at, %at, %step;
  setp.lt.u64 %more, %at, %end;
  @%more bra next;
  setp.ne.b64 %used, %bits, 0;
  bar.red.or.pred %used, 0, %used;
  setp.eq.and.u32 %used, %thread, 0, %used;
  add.u64 %flag, %flag, %index;
  @%used st.u8 [%flag], 1;
  ret;
})";

/// The kernel in one context, and the pinned memory for its flags. They end with the context,
/// because freeing either would wait for the device. Only one capture runs at a time.
struct Search {
  CUfunction kernel = nullptr;
  void* flags = nullptr;
};

const Search* search_in(CUcontext context, bool may_load_code) {
  unsigned long long id = 0;
  driver().context_id(context, &id);
  Search& search = taps::immortal<std::map<unsigned long long, Search>>()[id];
  if (CUmodule module = nullptr;
      search.kernel == nullptr && may_load_code &&
      driver().load_module(&module, kSearchPtx) == CUDA_SUCCESS &&
      driver().allocate_host(&search.flags, kMostSearchedBlocks, CU_MEMHOSTALLOC_DEVICEMAP) ==
          CUDA_SUCCESS) {
    driver().module_function(&search.kernel, module, "kerntap_find_used_blocks");
  }
  return search.kernel != nullptr ? &search : nullptr;
}

/// A kernel that read memory which its device cannot reach would end the program's context.
bool can_kernel_read(CUcontext context, const capture::Region& region) {
  uint32_t ordinal = UINT32_MAX;
  driver().pointer_attribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, region.address);
  if (region.kind != capture::Region::Kind::kDevice || ordinal != ordinal_of(context) ||
      region.address % 16 != 0) {
    return false;
  }
  for (uint64_t at = region.address; at < region.address + region.bytes();) {
    CUdeviceptr base = 0;
    CUdeviceptr reachable = 0;
    size_t bytes = 0;
    if (driver().address_range(&base, &bytes, at) != CUDA_SUCCESS ||
        driver().pointer_attribute(&reachable, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, at) !=
            CUDA_SUCCESS ||
        base + bytes <= at) {
      return false;
    }
    at = base + bytes;
  }
  return true;
}

}  // namespace

DeviceMemory::DeviceMemory(CUcontext context, bool may_load_code)
    : context_(context), may_load_code_(may_load_code) {
  const OwnCalls own(context_);
  require_success("cuStreamCreate", driver().create_stream(&stream_, CU_STREAM_NON_BLOCKING));
}

DeviceMemory::~DeviceMemory() {
  const OwnCalls own(context_);
  driver().destroy_stream(stream_);
}

void DeviceMemory::read(size_t /*index*/, const capture::Region& region, uint64_t offset,
                        std::span<char> out) {
  const OwnCalls own(context_);
  require_success("cuMemcpyAsync", driver().copy(reinterpret_cast<CUdeviceptr>(out.data()),
                                                 region.address + offset, out.size(), stream_));
  require_success("cuStreamSynchronize", driver().synchronize_stream(stream_));
}

std::vector<bool> DeviceMemory::zero_blocks(const capture::Region& region) {
  const OwnCalls own(context_);
  const Search* search = region.bytes() >= kLargeRegionBytes && can_kernel_read(context_, region)
                             ? search_in(context_, may_load_code_)
                             : nullptr;
  if (search == nullptr) {
    return {};
  }
  const std::span flags(static_cast<char*>(search->flags),
                        std::min(region.bytes() / capture::kBlockBytes, kMostSearchedBlocks));
  std::ranges::fill(flags, 0);
  uint64_t address = region.address;
  uint64_t block_bytes = capture::kBlockBytes;
  CUdeviceptr flags_address = 0;
  std::array<void*, 3> arguments = {&address, &block_bytes, &flags_address};
  if (driver().device_address(&flags_address, search->flags, 0) != CUDA_SUCCESS ||
      driver().launch(search->kernel, static_cast<unsigned>(flags.size()), 1, 1, kSearchThreads, 1,
                      1, 0, stream_, arguments.data(), nullptr) != CUDA_SUCCESS) {
    return {};
  }
  require_success("cuStreamSynchronize", driver().synchronize_stream(stream_));
  std::vector<bool> zeros(flags.begin(), flags.end());
  zeros.flip();
  return zeros;
}

std::optional<probes::AddressMap::Piece> DeviceMemory::allocation_at(uint64_t address) {
  const OwnCalls own(context_);
  CUdeviceptr base = 0;
  size_t bytes = 0;
  if (address == 0 || driver().address_range(&base, &bytes, address) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  return probes::AddressMap::Piece{base, bytes, capture::Region::Kind::kDevice};
}

}  // namespace kerntap::cuda
