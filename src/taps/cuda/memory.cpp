// The driver functions that make memory which a kernel can be given, and those that free it.
#include "record/recorder.h"
#include "taps/common/frees.hpp"
#include "taps/common/handle_map.hpp"
#include "taps/cuda/devices.hpp"
#include "taps/cuda/streams.hpp"

namespace kerntap::cuda {
namespace {

/// The first parameters of most of them. `Address` is a device's or the host's.
template <typename Address>
struct Request {
  Address address;
  size_t bytes;
};

enum class Lifetime : uint8_t { kOfContext, kOwn };

void record(const Call& call, kerntap_memory_kind kind, uint64_t address, uint64_t bytes,
            Lifetime lifetime = Lifetime::kOfContext) {
  const kerntap_allocation allocation{
      .kind = kind,
      .device = device_id(ordinal_of(call.data.context), DriverAccess::kAllowed),
      .address = address,
      .bytes = bytes,
      .owner = lifetime == Lifetime::kOfContext ? taps::key_of(call.data.context) : 0};
  if (address != 0) {
    kerntap_recorder_allocate(&allocation);
  }
}

template <void (*Record)(const Call&)>
CallRow on_success(const char* name) {
  return {.name = name, .exit = [](const Call& call) {
            if (call.result() == CUDA_SUCCESS) {
              Record(call);
            }
          }};
}

template <kerntap_memory_kind Kind>
void allocated(const Call& call) {
  const auto& [address, bytes] = call.parameters<Request<const uint64_t*>>();
  record(call, Kind, *address, bytes);
}

void allocated_with_pitch(const Call& call) {
  const auto& given = call.parameters<cuMemAllocPitch_v2_params>();
  record(call, KERNTAP_MEMORY_DEVICE, *given.dptr, *given.pPitch * given.Height);
}

/// What a graph allocates is there whenever it is replayed, and is never seen to be freed.
template <typename Parameters>
void allocated_in_stream(const Call& call) {
  const auto& given = call.parameters<Parameters>();
  record(call,
         may_be_capturing(call, given.hStream) ? KERNTAP_MEMORY_BORROWED : KERNTAP_MEMORY_DEVICE,
         *given.dptr, given.bytesize, Lifetime::kOwn);
}

void allocated_by_node(const Call& call) {
  const CUDA_MEM_ALLOC_NODE_PARAMS& node =
      *call.parameters<cuGraphAddMemAllocNode_params>().nodeParams;
  record(call, KERNTAP_MEMORY_BORROWED, node.dptr, node.bytesize, Lifetime::kOwn);
}

template <kerntap_memory_kind Kind, Lifetime Of>
void mapped(const Call& call) {
  const auto& [address, bytes] = call.parameters<Request<uint64_t>>();
  record(call, Kind, address, bytes, Of);
}

/// For those whose first parameter gets an address, and of which none gives the size.
void borrowed(const Call& call) {
  const CUdeviceptr* address = call.parameters<const CUdeviceptr*>();
  CUdeviceptr base = 0;
  if (size_t bytes = 0;
      address != nullptr && driver().address_range(&base, &bytes, *address) == CUDA_SUCCESS) {
    record(call, KERNTAP_MEMORY_BORROWED, base, bytes);
  }
}

void looked_up(const Call& call) {
  const auto& given = call.parameters<cuModuleGetGlobal_v2_params>();
  if (given.dptr != nullptr && given.bytes != nullptr) {
    record(call, KERNTAP_MEMORY_BORROWED, *given.dptr, *given.bytes);
  } else {
    borrowed(call);
  }
}

void freeing(const Call& call) {
  taps::begin_free(call.parameters<uint64_t>(), 1);
}

void freeing_in_stream(const Call& call) {
  if (!may_be_capturing(call, call.parameters<cuMemFreeAsync_params>().hStream)) {
    freeing(call);
  }
}

void unmapping(const Call& call) {
  const auto& [address, bytes] = call.parameters<Request<uint64_t>>();
  taps::begin_free(address, bytes);
}

/// After a fault no memory is of use, so that is no refusal.
void freed(const Call& call) {
  taps::end_frees(call.result() != CUDA_SUCCESS && !is_fault(call.result()));
}

}  // namespace

void add_memory_calls(std::vector<CallRow>& rows) {
  rows.insert(
      rows.end(),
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
          on_success<mapped<KERNTAP_MEMORY_DEVICE, Lifetime::kOwn>>("cuMemMap"),
          on_success<mapped<KERNTAP_MEMORY_HOST, Lifetime::kOfContext>>("cuMemHostRegister_v2"),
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
