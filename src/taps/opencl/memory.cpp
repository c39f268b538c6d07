// The functions that make and free memory objects and the memory that kernels reach by pointers.
#include "taps/opencl/memory.hpp"

#include <map>
#include <optional>
#include <set>
#include <span>

#include "record/recorder.h"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/opencl/device.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/queues/unseen.hpp"

namespace kerntap::opencl {
namespace {

// These are from cl_ext_buffer_device_address, which older headers lack.
constexpr cl_mem_properties kHasDeviceAddress = 0x5000;
constexpr cl_mem_info kDeviceAddressQuery = 0x5001;

/// Memory belongs to a context, and counts for its first device.
uint32_t device_of(const Dispatch& next, cl_context context) {
  const auto devices =
      query_array<cl_device_id>(next.clGetContextInfo, context, CL_CONTEXT_DEVICES);
  return devices.empty() ? 0 : Device::of(next, devices.front()).id();
}

/// The driver calls it when the program has released the object and no command needs it.
void CL_CALLBACK on_destroyed(cl_mem object, void* /*context*/) {
  kerntap_recorder_free(taps::key_of(object), 1);
}

void record_object(const Dispatch& next, cl_mem object) {
  const auto info = next.clGetMemObjectInfo;
  const uint64_t parent = taps::key_of(query<cl_mem>(info, object, CL_MEM_ASSOCIATED_MEMOBJECT));
  const kerntap_allocation allocation{
      .kind = parent != 0 ? KERNTAP_MEMORY_SUB_OBJECT : KERNTAP_MEMORY_OBJECT,
      .device = device_of(next, query<cl_context>(info, object, CL_MEM_CONTEXT)),
      .address = taps::key_of(object),
      .bytes = query<size_t>(info, object, CL_MEM_SIZE),
      .parent = parent,
      .origin = query<size_t>(info, object, CL_MEM_OFFSET)};
  kerntap_recorder_allocate(&allocation);
  next.clSetMemObjectDestructorCallback(object, on_destroyed, nullptr);
}

void CL_CALLBACK on_address_gone(cl_mem /*object*/, void* address) {
  kerntap_recorder_free(taps::key_of(address), 1);
}

/// A kernel can be given such a buffer's address in place of its handle. The bytes are already
/// counted under the handle, so here they are only borrowed.
void record_device_addresses(const Dispatch& next, cl_context context, cl_mem buffer,
                             size_t bytes) {
  const auto addresses = query_array<void*>(next.clGetMemObjectInfo, buffer, kDeviceAddressQuery);
  for (void* address : std::set(addresses.begin(), addresses.end())) {
    if (address != nullptr && !shared_memory().contains(address)) {
      const kerntap_allocation allocation{.kind = KERNTAP_MEMORY_BORROWED,
                                          .device = device_of(next, context),
                                          .address = taps::key_of(address),
                                          .bytes = bytes};
      kerntap_recorder_allocate(&allocation);
      next.clSetMemObjectDestructorCallback(buffer, on_address_gone, address);
    }
  }
}

bool asks_for_device_address(const cl_mem_properties* properties) {
  // The value of this key is a list that ends with 0. Every other value is one word.
  constexpr cl_mem_properties kDeviceList = 0x2051;
  while (properties != nullptr && *properties != 0 && *properties != kHasDeviceAddress) {
    const bool is_list = *properties++ == kDeviceList;
    while (is_list && *properties != 0) {
      ++properties;
    }
    ++properties;
  }
  return properties != nullptr && *properties == kHasDeviceAddress;
}

cl_mem create_buffer_with_properties(const Target& target, cl_context context,
                                     const cl_mem_properties* properties, cl_mem_flags flags,
                                     size_t bytes, void* host, cl_int* error) {
  auto* buffer = target.call<cl_mem>(context, properties, flags, bytes, host, error);
  if (buffer != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] {
      record_object(target.next, buffer);
      if (asks_for_device_address(properties)) {
        record_device_addresses(target.next, context, buffer, bytes);
      }
    });
  }
  return buffer;
}

/// It serves any extension function that returns a new memory object.
uintptr_t create_object(const ExtensionCall& call) {
  const uintptr_t result = call.forward();
  if (result != 0) {
    taps::or_count(KERNTAP_COUNTER_LOST_MEMORY,
                   [&] { record_object(call.target.next, reinterpret_cast<cl_mem>(result)); });
  }
  return result;
}

template <auto Function, typename Type = decltype(Function)>
struct Creator;

template <auto Function, typename... Parameters>
struct Creator<Function, cl_mem (CL_API_CALL* Dispatch::*)(Parameters...)> {
  static cl_mem create(const Dispatch& next, Parameters... parameters) {
    cl_mem object = (next.*Function)(parameters...);
    if (object != nullptr) {
      taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] { record_object(next, object); });
    }
    return object;
  }
};

template <auto... Functions>
void add_creators(Dispatch& table) {
  ((table.*Functions = kEntry<Creator<Functions>::create>), ...);
}

/// Records an allocation unless `pointer` is null, and returns it. `device` may be null.
void* record_pointer(const Dispatch& next, kerntap_memory_kind kind, cl_context context,
                     cl_device_id device, void* pointer, size_t bytes) {
  if (pointer != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] {
      if (kind != KERNTAP_MEMORY_HOST) {
        shared_memory().add(pointer, bytes);
      }
      const kerntap_allocation allocation{
          .kind = kind,
          .device = device != nullptr ? Device::of(next, device).id() : device_of(next, context),
          .address = taps::key_of(pointer),
          .bytes = bytes};
      kerntap_recorder_allocate(&allocation);
    });
  }
  return pointer;
}

void* allocate_svm(const Target& target, cl_context context, cl_svm_mem_flags flags, size_t bytes,
                   cl_uint alignment) {
  return record_pointer(target.next, KERNTAP_MEMORY_SVM, context, nullptr,
                        target.call<void*>(context, flags, bytes, alignment), bytes);
}

void* allocate_svm_of_type(const Target& target, cl_context context, const void* properties,
                           cl_uint type, size_t bytes, cl_int* error) {
  return record_pointer(target.next, KERNTAP_MEMORY_SVM, context, nullptr,
                        target.call<void*>(context, properties, type, bytes, error), bytes);
}

void* allocate_host_usm(const Target& target, cl_context context, const void* properties,
                        size_t bytes, cl_uint alignment, cl_int* error) {
  return record_pointer(target.next, KERNTAP_MEMORY_HOST, context, nullptr,
                        target.call<void*>(context, properties, bytes, alignment, error), bytes);
}

template <kerntap_memory_kind Kind>
void* allocate_usm(const Target& target, cl_context context, cl_device_id device,
                   const void* properties, size_t bytes, cl_uint alignment, cl_int* error) {
  return record_pointer(target.next, Kind, context, device,
                        target.call<void*>(context, device, properties, bytes, alignment, error),
                        bytes);
}

void free_svm(const Target& target, cl_context context, void* pointer) {
  if (shared_memory().remove(pointer)) {
    kerntap_recorder_free(taps::key_of(pointer), 1);
  }
  target.call<void>(context, pointer);
}

/// It serves a function that frees its argument number `Index`, and returns a status.
template <size_t Index>
uintptr_t free_pointer(const ExtensionCall& call) {
  const void* pointer = call.argument<const void*>(Index);
  const std::optional<size_t> bytes = shared_memory().remove(pointer);
  kerntap_recorder_free_begin(taps::key_of(pointer), 1);
  const uintptr_t result = call.forward();
  const bool refused = static_cast<cl_int>(result) != CL_SUCCESS;
  kerntap_recorder_free_end(refused ? 1 : 0);
  if (refused && bytes) {
    taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] { shared_memory().add(pointer, *bytes); });
  }
  return result;
}

cl_int set_destructor(const Target& target, cl_mem object,
                      void(CL_CALLBACK* callback)(cl_mem, void*), void* context) {
  kerntap_recorder_count(KERNTAP_COUNTER_CALLBACKS, 1);
  return target.call(object, callback, context);
}

/// If the program gives a callback, it frees the pointers itself.
cl_int enqueue_svm_free(const Target& target, cl_command_queue queue, cl_uint count,
                        void** pointers,
                        void(CL_CALLBACK* callback)(cl_command_queue, cl_uint, void**, void*),
                        void* context, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  std::map<const void*, size_t> freed;
  taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] {
    for (const void* pointer :
         std::span(pointers, callback == nullptr && pointers != nullptr ? count : 0)) {
      if (const std::optional<size_t> bytes = shared_memory().remove(pointer)) {
        freed.emplace(pointer, *bytes);
        kerntap_recorder_free_begin(taps::key_of(pointer), 1);
      }
    }
  });
  kerntap_recorder_count(KERNTAP_COUNTER_CALLBACKS, callback != nullptr ? 1 : 0);
  const UnseenCall unseen(queue);
  const cl_int status =
      target.call(queue, count, pointers, callback, context, wait_count, waits, event);
  kerntap_recorder_free_end(status != CL_SUCCESS ? 1 : 0);
  if (status != CL_SUCCESS) {
    taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&freed] {
      for (const auto& [pointer, bytes] : freed) {
        shared_memory().add(pointer, bytes);
      }
    });
  }
  return status;
}

}  // namespace

AddressRanges& shared_memory() {
  struct Shared : AddressRanges {};
  return taps::immortal<Shared>();
}

void add_memory_handlers(Handlers& handlers) {
  Dispatch& table = handlers.table;
  add_creators<&Dispatch::clCreateBuffer, &Dispatch::clCreateSubBuffer, &Dispatch::clCreateImage,
               &Dispatch::clCreateImageWithProperties, &Dispatch::clCreateImage2D,
               &Dispatch::clCreateImage3D, &Dispatch::clCreatePipe, &Dispatch::clCreateFromGLBuffer,
               &Dispatch::clCreateFromGLTexture, &Dispatch::clCreateFromGLTexture2D,
               &Dispatch::clCreateFromGLTexture3D, &Dispatch::clCreateFromGLRenderbuffer,
               &Dispatch::clCreateFromEGLImageKHR>(table);
  add_core<&Dispatch::clCreateBufferWithProperties, create_buffer_with_properties>(table);
  add_core<&Dispatch::clSetMemObjectDestructorCallback, set_destructor>(table);
  add_core<&Dispatch::clSVMAlloc, allocate_svm>(table);
  add_core<&Dispatch::clSVMFree, free_svm>(table);
  add_core<&Dispatch::clEnqueueSVMFree, enqueue_svm_free>(table);
  handlers.add({names_from("clCreateBuffer", create_object),
                names_from("clCreateImage", create_object),
                {"clCreateBufferWithPropertiesINTEL", kTyped<create_buffer_with_properties>},
                {"clCreateFromVA_APIMediaSurfaceINTEL", create_object},
                {"clImportMemoryARM", create_object},
                {"clSetMemObjectDestructorAPPLE", kTyped<set_destructor>},
                {"clSVMAllocARM", kTyped<allocate_svm>},
                {"clSVMFreeARM", kTyped<free_svm>},
                {"clEnqueueSVMFreeARM", kTyped<enqueue_svm_free>},
                {"clSVMAllocWithPropertiesKHR", kTyped<allocate_svm_of_type>},
                {"clSVMFreeWithPropertiesKHR", free_pointer<3>},
                {"clHostMemAllocINTEL", kTyped<allocate_host_usm>},
                {"clDeviceMemAllocINTEL", kTyped<allocate_usm<KERNTAP_MEMORY_DEVICE>>},
                {"clSharedMemAllocINTEL", kTyped<allocate_usm<KERNTAP_MEMORY_MANAGED>>},
                {"clMemFreeINTEL", free_pointer<1>},
                {"clMemBlockingFreeINTEL", free_pointer<1>}});
}

}  // namespace kerntap::opencl
