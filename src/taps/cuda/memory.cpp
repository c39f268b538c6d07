// The driver functions that make memory which a kernel can be given, and those that free it.
#include <optional>

#include "record/recorder.h"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/devices.hpp"
#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {
namespace {

/// The first parameters of most allocation functions. `Address` is a device's or the host's.
template <typename Address>
struct AllocationParameters {
  Address address;
  size_t bytes;
};

enum class Lifetime : uint8_t { kOfContext, kOwn };

/// Where some memory lies. Without an ordinal, it counts for the device of the current context.
struct Location {
  kerntap_memory_kind kind;
  std::optional<uint32_t> ordinal;
};

/// The locations of pools and of the physical memory from cuMemCreate, by their handles.
struct Locations {
  taps::HandleMap<std::optional<Location>> of_pools;
  taps::HandleMap<std::optional<Location>> of_physical_memory;
};

Location location_of(const CUmemLocation& given) {
  if (given.type != CU_MEM_LOCATION_TYPE_DEVICE) {
    return {.kind = KERNTAP_MEMORY_HOST};
  }
  return {.kind = KERNTAP_MEMORY_DEVICE, .ordinal = static_cast<uint32_t>(given.id)};
}

void record(const Call& call, const Location& location, uint64_t address, uint64_t bytes,
            Lifetime lifetime = Lifetime::kOfContext) {
  const uint32_t ordinal = location.ordinal ? *location.ordinal : ordinal_of(call.data.context);
  const kerntap_allocation allocation{
      .kind = location.kind,
      .device = device_id(ordinal, DriverAccess::kAllowed),
      .address = address,
      .bytes = bytes,
      .owner = lifetime == Lifetime::kOfContext ? taps::key_of(call.data.context) : 0};
  if (address != 0) {
    kerntap_recorder_allocate(&allocation);
  }
}

template <kerntap_memory_kind Kind>
void allocated(const Call& call) {
  const auto& [address, bytes] = call.parameters<AllocationParameters<const uint64_t*>>();
  record(call, {.kind = Kind}, *address, bytes);
}

void allocated_with_pitch(const Call& call) {
  const auto& given = call.parameters<cuMemAllocPitch_v2_params>();
  record(call, {.kind = KERNTAP_MEMORY_DEVICE}, *given.dptr, *given.pPitch * given.Height);
}

void set_pool(CUmemoryPool pool, CUmemAllocationType type, const CUmemLocation& given) {
  Location location = location_of(given);
  // The only other type is that of managed pools, which the headers of CUDA 12 lack.
  location.kind = type == CU_MEM_ALLOCATION_TYPE_PINNED ? location.kind : KERNTAP_MEMORY_MANAGED;
  taps::immortal<Locations>().of_pools.assign(taps::key_of(pool), location);
}

void created_pool(const Call& call) {
  const auto& [pool, properties] = call.parameters<cuMemPoolCreate_params>();
  set_pool(*pool, properties->allocType, properties->location);
}

void found_pool_of_device(const Call& call) {
  const auto& [pool, device] = call.parameters<cuDeviceGetMemPool_params>();
  set_pool(*pool, CU_MEM_ALLOCATION_TYPE_PINNED,
           {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device});
}

void found_pool_of_location(const Call& call) {
  struct Parameters {  // The headers of CUDA 12 lack them.
    CUmemoryPool* pool;
    const CUmemLocation* location;
    CUmemAllocationType type;
  };
  const auto& [pool, location, type] = call.parameters<Parameters>();
  set_pool(*pool, type, *location);
}

void destroying_pool(const Call& call) {
  taps::immortal<Locations>().of_pools.take(taps::key_of(call.parameters<CUmemoryPool>()));
}

/// The memory comes from the given pool, or else from that of the stream's device.
template <typename Parameters>
void allocated_in_stream(const Call& call) {
  const auto& given = call.parameters<Parameters>();
  std::optional<Location> location;
  if (may_be_capturing(call, given.hStream)) {
    // What a graph allocates is there whenever it is replayed, and is never seen to be freed.
    location = {.kind = KERNTAP_MEMORY_BORROWED};
  } else if constexpr (requires { given.pool; }) {
    location = taps::immortal<Locations>().of_pools.find(taps::key_of(given.pool));
  }
  if (!location) {
    const Stream* stream = Stream::of(call, given.hStream);
    location = {.kind = KERNTAP_MEMORY_DEVICE,
                .ordinal = stream != nullptr ? std::optional(stream->ordinal()) : std::nullopt};
  }
  record(call, *location, *given.dptr, given.bytesize, Lifetime::kOwn);
}

void allocated_by_node(const Call& call) {
  const CUDA_MEM_ALLOC_NODE_PARAMS& node =
      *call.parameters<cuGraphAddMemAllocNode_params>().nodeParams;
  record(call, {.kind = KERNTAP_MEMORY_BORROWED}, node.dptr, node.bytesize, Lifetime::kOwn);
}

void registered(const Call& call) {
  const auto& [address, bytes] = call.parameters<AllocationParameters<uint64_t>>();
  record(call, {.kind = KERNTAP_MEMORY_HOST}, address, bytes);
}

void created_physical_memory(const Call& call) {
  const auto& given = call.parameters<cuMemCreate_params>();
  taps::immortal<Locations>().of_physical_memory.assign(*given.handle,
                                                        location_of(given.prop->location));
}

void releasing_physical_memory(const Call& call) {
  taps::immortal<Locations>().of_physical_memory.take(
      call.parameters<CUmemGenericAllocationHandle>());
}

/// A handle that this process did not create was imported, or is a multicast object. Either way it
/// stands for memory that is counted elsewhere.
void mapped(const Call& call) {
  const auto& given = call.parameters<cuMemMap_params>();
  const auto own = taps::immortal<Locations>().of_physical_memory.find(given.handle);
  record(call, own.value_or(Location{.kind = KERNTAP_MEMORY_BORROWED}), given.ptr, given.size,
         Lifetime::kOwn);
}

/// Handles the functions that return an address through their first parameter, but state no size.
void borrowed(const Call& call) {
  const CUdeviceptr* address = call.parameters<const CUdeviceptr*>();
  CUdeviceptr base = 0;
  if (size_t bytes = 0;
      address != nullptr && driver().address_range(&base, &bytes, *address) == CUDA_SUCCESS) {
    record(call, {.kind = KERNTAP_MEMORY_BORROWED}, base, bytes);
  }
}

void looked_up(const Call& call) {
  const auto& given = call.parameters<cuModuleGetGlobal_v2_params>();
  if (given.dptr != nullptr && given.bytes != nullptr) {
    record(call, {.kind = KERNTAP_MEMORY_BORROWED}, *given.dptr, *given.bytes);
  } else {
    borrowed(call);
  }
}

void freeing(const Call& call) {
  kerntap_recorder_free_begin(call.parameters<uint64_t>(), 1);
}

void freeing_in_stream(const Call& call) {
  if (!may_be_capturing(call, call.parameters<cuMemFreeAsync_params>().hStream)) {
    freeing(call);
  }
}

void unmapping(const Call& call) {
  const auto& [address, bytes] = call.parameters<AllocationParameters<uint64_t>>();
  kerntap_recorder_free_begin(address, bytes);
}

/// A fault does not count as a refusal of the free, since no memory can be used after one.
void freed(const Call& call) {
  kerntap_recorder_free_end(call.result() != CUDA_SUCCESS && !is_fault(call.result()) ? 1 : 0);
}

}  // namespace

void add_memory_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(),
              {
                  on_success<allocated<KERNTAP_MEMORY_DEVICE>>("cuMemAlloc_v2"),
                  on_success<allocated<KERNTAP_MEMORY_MANAGED>>("cuMemAllocManaged"),
                  on_success<allocated<KERNTAP_MEMORY_HOST>>("cuMemAllocHost_v2"),
                  on_success<allocated<KERNTAP_MEMORY_HOST>>("cuMemHostAlloc"),
                  on_success<allocated_with_pitch>("cuMemAllocPitch_v2"),
                  on_success<allocated_in_stream<cuMemAllocAsync_params>>("cuMemAllocAsync"),
                  on_success<allocated_in_stream<cuMemAllocFromPoolAsync_params>>(
                      "cuMemAllocFromPoolAsync"),
                  on_success<allocated_by_node>("cuGraphAddMemAllocNode"),
                  on_success<created_pool>("cuMemPoolCreate"),
                  on_success<found_pool_of_device>("cuDeviceGetMemPool"),
                  on_success<found_pool_of_device>("cuDeviceGetDefaultMemPool"),
                  on_success<found_pool_of_location>("cuMemGetMemPool"),
                  on_success<found_pool_of_location>("cuMemGetDefaultMemPool"),
                  {.name = "cuMemPoolDestroy", .enter = destroying_pool},
                  on_success<created_physical_memory>("cuMemCreate"),
                  {.name = "cuMemRelease", .enter = releasing_physical_memory},
                  on_success<mapped>("cuMemMap"),
                  on_success<registered>("cuMemHostRegister_v2"),
                  on_success<looked_up>("cuModuleGetGlobal_v2"),
                  on_success<looked_up>("cuLibraryGetGlobal"),
                  on_success<looked_up>("cuLibraryGetManaged"),
                  on_success<looked_up>("cuGraphicsResourceGetMappedPointer_v2"),
                  on_success<borrowed>("cuIpcOpenMemHandle_v2"),
                  on_success<borrowed>("cuMemPoolImportPointer"),
                  on_success<borrowed>("cuExternalMemoryGetMappedBuffer"),
                  {.name = "cuMemFree_v2", .enter = freeing, .exit = freed},
                  {.name = "cuMemFreeHost", .enter = freeing, .exit = freed},
                  {.name = "cuMemHostUnregister", .enter = freeing, .exit = freed},
                  {.name = "cuIpcCloseMemHandle", .enter = freeing, .exit = freed},
                  {.name = "cuMemFreeAsync", .enter = freeing_in_stream, .exit = freed},
                  {.name = "cuMemUnmap", .enter = unmapping, .exit = freed},
              });
}

}  // namespace kerntap::cuda
