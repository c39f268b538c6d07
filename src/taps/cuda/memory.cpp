// The driver functions that make memory which a kernel can be given, those that free it, and the
// driver's refusals.
#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "record/recorder.h"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/contexts.hpp"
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

/// A mapping has its own lifetime too.
enum class Lifetime : uint8_t { kOfContext, kOwn, kOfMapping };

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

void record(const Location& location, uint64_t address, uint64_t bytes,
            Lifetime lifetime = Lifetime::kOfContext) {
  const uint32_t ordinal = location.ordinal ? *location.ordinal : ordinal_of(current_context());
  const kerntap_allocation allocation{
      .kind = location.kind,
      .device = device_id(ordinal, DriverAccess::kAllowed),
      .address = address,
      .bytes = bytes,
      .owner = lifetime == Lifetime::kOfContext ? taps::key_of(current_context()) : 0,
      .backend = KERNTAP_BACKEND_CUDA,
      .is_mapping = lifetime == Lifetime::kOfMapping ? 1 : 0};
  if (address != 0) {
    kerntap_recorder_allocate(&allocation);
  }
}

template <kerntap_memory_kind Kind>
void allocated(const Call& call) {
  const auto& [address, bytes] = call.parameters<AllocationParameters<const uint64_t*>>();
  record({.kind = Kind}, *address, bytes);
}

void allocated_with_pitch(const Call& call) {
  const auto& given = call.parameters<cuMemAllocPitch_v2_params>();
  record({.kind = KERNTAP_MEMORY_DEVICE}, *given.dptr, *given.pPitch * given.Height);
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
Location location_in_stream(const Call& call) {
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
  return *location;
}

template <typename Parameters>
void allocated_in_stream(const Call& call) {
  const auto& given = call.parameters<Parameters>();
  record(location_in_stream<Parameters>(call), *given.dptr, given.bytesize, Lifetime::kOwn);
}

void allocated_by_node(const Call& call) {
  const CUDA_MEM_ALLOC_NODE_PARAMS& node =
      *call.parameters<cuGraphAddMemAllocNode_params>().nodeParams;
  record({.kind = KERNTAP_MEMORY_BORROWED}, node.dptr, node.bytesize, Lifetime::kOwn);
}

void registered(const Call& call) {
  const auto& [address, bytes] = call.parameters<AllocationParameters<uint64_t>>();
  record({.kind = KERNTAP_MEMORY_HOST}, address, bytes);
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
  record(own.value_or(Location{.kind = KERNTAP_MEMORY_BORROWED}), given.ptr, given.size,
         Lifetime::kOfMapping);
}

/// Handles the functions that return an address through their first parameter, but state no size.
void borrowed(const Call& call) {
  const CUdeviceptr* address = call.parameters<const CUdeviceptr*>();
  CUdeviceptr base = 0;
  if (size_t bytes = 0;
      address != nullptr && driver().address_range(&base, &bytes, *address) == CUDA_SUCCESS) {
    record({.kind = KERNTAP_MEMORY_BORROWED}, base, bytes);
  }
}

void looked_up(const Call& call) {
  const auto& given = call.parameters<cuModuleGetGlobal_v2_params>();
  if (given.dptr != nullptr && given.bytes != nullptr) {
    record({.kind = KERNTAP_MEMORY_BORROWED}, *given.dptr, *given.bytes);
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
  kerntap_recorder_free_end(call.result != CUDA_SUCCESS && !is_fault(call.result) ? 1 : 0);
}

/// The program has asked how much is free. PyTorch does so before it gives up on an allocation.
void told_free_memory(const Call& call) {
  const size_t* free_bytes = call.parameters<const size_t*>();
  if (free_bytes != nullptr) {
    kerntap_recorder_free_memory(device_id(ordinal_of(current_context()), DriverAccess::kAllowed),
                                 *free_bytes);
  }
}

/// What a refused call had asked for. Its size is 0 if the call states none.
struct Request {
  Location location{.kind = KERNTAP_MEMORY_DEVICE};
  uint64_t bytes = 0;
};

template <kerntap_memory_kind Kind>
Request plain_request(const Call& call) {
  return {{.kind = Kind}, call.parameters<AllocationParameters<uint64_t>>().bytes};
}

template <typename Parameters>
Request request_in_stream(const Call& call) {
  return {location_in_stream<Parameters>(call), call.parameters<Parameters>().bytesize};
}

Request request_with_pitch(const Call& call) {
  const auto& given = call.parameters<cuMemAllocPitch_v2_params>();
  return {.bytes = given.WidthInBytes * given.Height};
}

Request request_of_physical_memory(const Call& call) {
  const auto& given = call.parameters<cuMemCreate_params>();
  return {location_of(given.prop->location), given.size};
}

Request request_of_node(const Call& call) {
  const auto& node = *call.parameters<cuGraphAddMemAllocNode_params>().nodeParams;
  return {location_of(node.poolProps.location), node.bytesize};
}

Request request_of_context(const Call& call) {
  const CUdevice device = call.parameters<cuDevicePrimaryCtxRetain_params>().dev;
  return {{.kind = KERNTAP_MEMORY_DEVICE, .ordinal = static_cast<uint32_t>(device)}};
}

Request request_of(const Call& call) {
  using Row = std::pair<std::string_view, Request (*)(const Call&)>;
  constexpr auto kRows = std::to_array<Row>({
      {"cuMemAlloc_v2", plain_request<KERNTAP_MEMORY_DEVICE>},
      {"cuMemAllocManaged", plain_request<KERNTAP_MEMORY_MANAGED>},
      {"cuMemAllocHost_v2", plain_request<KERNTAP_MEMORY_HOST>},
      {"cuMemHostAlloc", plain_request<KERNTAP_MEMORY_HOST>},
      {"cuMemHostRegister_v2", plain_request<KERNTAP_MEMORY_HOST>},
      {"cuMemAllocPitch_v2", request_with_pitch},
      {"cuMemAllocAsync", request_in_stream<cuMemAllocAsync_params>},
      {"cuMemAllocFromPoolAsync", request_in_stream<cuMemAllocFromPoolAsync_params>},
      {"cuMemCreate", request_of_physical_memory},
      {"cuGraphAddMemAllocNode", request_of_node},
      {"cuDevicePrimaryCtxRetain", request_of_context},
  });
  const auto* row = std::ranges::find(kRows, std::string_view(call.name), &Row::first);
  return row != kRows.end() ? row->second(call) : Request();
}

}  // namespace

void note_refusal(const Call& call) {
  const auto [location, bytes] = request_of(call);
  const uint32_t current = ordinal_of(current_context());
  const uint32_t ordinal = location.ordinal.value_or(current);
  const kerntap_refusal refusal{
      .refuser = KERNTAP_REFUSER_DRIVER,
      .function = call.name,
      .device = device_id(ordinal, DriverAccess::kAllowed),
      .pool = {KERNTAP_BACKEND_CUDA, ordinal},
      // What a graph is refused would have been the device's memory.
      .kind = location.kind == KERNTAP_MEMORY_BORROWED ? KERNTAP_MEMORY_DEVICE : location.kind,
      .bytes = bytes};
  // The driver tells only of the current context's device.
  const RelaxedCapture relaxed;
  size_t total_bytes = 0;
  if (size_t free_bytes = 0;
      ordinal == current && driver().memory_info(&free_bytes, &total_bytes) == CUDA_SUCCESS) {
    kerntap_recorder_free_memory(refusal.device, free_bytes);
  }
  kerntap_recorder_refusal(&refusal);
}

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
                  on_success<told_free_memory>("cuMemGetInfo_v2"),
                  // These are watched only because they may be refused memory.
                  {.name = "cuDevicePrimaryCtxRetain"},
                  {.name = "cuCtxCreate", .is_prefix = true},
                  {.name = "cuMipmappedArrayCreate"},
                  {.name = "cuMemFree_v2", .enter = freeing, .exit = freed},
                  {.name = "cuMemFreeHost", .enter = freeing, .exit = freed},
                  {.name = "cuMemHostUnregister", .enter = freeing, .exit = freed},
                  {.name = "cuIpcCloseMemHandle", .enter = freeing, .exit = freed},
                  {.name = "cuMemFreeAsync", .enter = freeing_in_stream, .exit = freed},
                  {.name = "cuMemUnmap", .enter = unmapping, .exit = freed},
              });
}

}  // namespace kerntap::cuda
