// The functions that make and free memory objects, and the memory that kernels reach by pointers.
// It also records when they are refused.
#include "taps/opencl/memory.hpp"

#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <type_traits>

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

/// Records a refusal if that is what the status of a failed allocation means. `device` may be null.
void note_failure(const Dispatch& next, const char* function, cl_context context,
                  cl_device_id device, kerntap_memory_kind kind, size_t bytes, cl_int status) {
  // A size is invalid if it is 0, or more than the device allows for one allocation.
  if (status != CL_MEM_OBJECT_ALLOCATION_FAILURE && status != CL_OUT_OF_RESOURCES &&
      status != CL_OUT_OF_HOST_MEMORY && (status != CL_INVALID_BUFFER_SIZE || bytes == 0)) {
    return;
  }
  taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] {
    const kerntap_refusal refusal{
        .refuser = KERNTAP_REFUSER_DRIVER,
        .function = function,
        .device = device != nullptr ? Device::of(next, device).id() : device_of(next, context),
        .pool = {.backend = KERNTAP_BACKEND_OPENCL},
        .kind = kind,
        .bytes = bytes};
    if (refusal.device != 0) {
      kerntap_recorder_refusal(&refusal);
    }
  });
}

/// Where a call is to put its status, which the tap needs even if the program does not.
class StatusSlot {
 public:
  explicit StatusSlot(cl_int* programs) : programs_(programs) {}

  cl_int* address() { return programs_ != nullptr ? programs_ : &own_; }
  cl_int value() { return *address(); }

 private:
  cl_int* programs_;
  cl_int own_ = CL_SUCCESS;
};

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
      .origin = query<size_t>(info, object, CL_MEM_OFFSET),
      .backend = KERNTAP_BACKEND_OPENCL};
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
                                          .bytes = bytes,
                                          .backend = KERNTAP_BACKEND_OPENCL};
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
  StatusSlot status(error);
  auto* buffer = target.call<cl_mem>(context, properties, flags, bytes, host, status.address());
  if (buffer == nullptr) {
    note_failure(target.next, target.name, context, nullptr, KERNTAP_MEMORY_OBJECT, bytes,
                 status.value());
  } else {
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

size_t requested_bytes(cl_context /*context*/, cl_mem_flags /*flags*/, size_t bytes, void* /*host*/,
                       cl_int* /*status*/) {
  return bytes;
}

template <auto Function, typename Type = decltype(Function)>
struct Creator;

/// Each of these functions takes its context or its parent first, and its status last.
template <auto Function, typename First, typename... Parameters>
struct Creator<Function, cl_mem (CL_API_CALL* Dispatch::*)(First, Parameters...)> {
  static cl_mem create(const Target& target, First first, Parameters... parameters) {
    std::tuple call(first, parameters...);
    StatusSlot status(std::get<cl_int*>(call));
    std::get<cl_int*>(call) = status.address();
    cl_mem object = std::apply(target.next.*Function, call);
    if (object != nullptr) {
      taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] { record_object(target.next, object); });
    } else if constexpr (std::is_same_v<First, cl_context>) {
      size_t bytes = 0;  // The size of an image is the driver's secret until it exists.
      if constexpr (requires { requested_bytes(first, parameters...); }) {
        bytes = requested_bytes(first, parameters...);
      }
      note_failure(target.next, target.name, first, nullptr, KERNTAP_MEMORY_OBJECT, bytes,
                   status.value());
    }
    return object;
  }
};

template <auto Function>
void add_creator(Dispatch& table, const char* name) {
  add_core<Function, Creator<Function>::create>(table, name);
}

/// Records what an allocation of shared memory gave, and returns that. `device` may be null.
void* record_pointer(const Target& target, kerntap_memory_kind kind, cl_context context,
                     cl_device_id device, void* pointer, size_t bytes, cl_int status) {
  const Dispatch& next = target.next;
  if (pointer == nullptr) {
    note_failure(next, target.name, context, device, kind, bytes, status);
    return nullptr;
  }
  taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] {
    if (kind != KERNTAP_MEMORY_HOST) {
      shared_memory().add(pointer, bytes);
    }
    const kerntap_allocation allocation{
        .kind = kind,
        .device = device != nullptr ? Device::of(next, device).id() : device_of(next, context),
        .address = taps::key_of(pointer),
        .bytes = bytes,
        .backend = KERNTAP_BACKEND_OPENCL};
    kerntap_recorder_allocate(&allocation);
  });
  return pointer;
}

/// clSVMAlloc gives no status. If the request is one that the device supports, a lack of memory is
/// the reason that remains.
cl_int likely_svm_status(const Dispatch& next, cl_context context, cl_svm_mem_flags flags,
                         cl_uint alignment) {
  cl_device_id device = nullptr;
  taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] {
    const auto devices =
        query_array<cl_device_id>(next.clGetContextInfo, context, CL_CONTEXT_DEVICES);
    device = devices.empty() ? nullptr : devices.front();
  });
  const cl_device_svm_capabilities needed =
      ((flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0 ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                                                   : CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) |
      ((flags & CL_MEM_SVM_ATOMICS) != 0 ? CL_DEVICE_SVM_ATOMICS : 0);
  const bool is_supported =
      device != nullptr && (alignment & (alignment - 1)) == 0 &&
      (query<cl_device_svm_capabilities>(next.clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES) &
       needed) == needed;
  return is_supported ? CL_INVALID_BUFFER_SIZE : CL_INVALID_VALUE;
}

void* allocate_svm(const Target& target, cl_context context, cl_svm_mem_flags flags, size_t bytes,
                   cl_uint alignment) {
  void* pointer = target.call<void*>(context, flags, bytes, alignment);
  return record_pointer(
      target, KERNTAP_MEMORY_SVM, context, nullptr, pointer, bytes,
      pointer != nullptr ? CL_SUCCESS : likely_svm_status(target.next, context, flags, alignment));
}

void* allocate_svm_of_type(const Target& target, cl_context context, const void* properties,
                           cl_uint type, size_t bytes, cl_int* error) {
  StatusSlot status(error);
  void* pointer = target.call<void*>(context, properties, type, bytes, status.address());
  return record_pointer(target, KERNTAP_MEMORY_SVM, context, nullptr, pointer, bytes,
                        status.value());
}

void* allocate_host_usm(const Target& target, cl_context context, const void* properties,
                        size_t bytes, cl_uint alignment, cl_int* error) {
  StatusSlot status(error);
  void* pointer = target.call<void*>(context, properties, bytes, alignment, status.address());
  return record_pointer(target, KERNTAP_MEMORY_HOST, context, nullptr, pointer, bytes,
                        status.value());
}

template <kerntap_memory_kind Kind>
void* allocate_usm(const Target& target, cl_context context, cl_device_id device,
                   const void* properties, size_t bytes, cl_uint alignment, cl_int* error) {
  StatusSlot status(error);
  void* pointer =
      target.call<void*>(context, device, properties, bytes, alignment, status.address());
  return record_pointer(target, Kind, context, device, pointer, bytes, status.value());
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
  add_creator<&Dispatch::clCreateBuffer>(table, "clCreateBuffer");
  add_creator<&Dispatch::clCreateSubBuffer>(table, "clCreateSubBuffer");
  add_creator<&Dispatch::clCreateImage>(table, "clCreateImage");
  add_creator<&Dispatch::clCreateImageWithProperties>(table, "clCreateImageWithProperties");
  add_creator<&Dispatch::clCreateImage2D>(table, "clCreateImage2D");
  add_creator<&Dispatch::clCreateImage3D>(table, "clCreateImage3D");
  add_creator<&Dispatch::clCreatePipe>(table, "clCreatePipe");
  add_creator<&Dispatch::clCreateFromGLBuffer>(table, "clCreateFromGLBuffer");
  add_creator<&Dispatch::clCreateFromGLTexture>(table, "clCreateFromGLTexture");
  add_creator<&Dispatch::clCreateFromGLTexture2D>(table, "clCreateFromGLTexture2D");
  add_creator<&Dispatch::clCreateFromGLTexture3D>(table, "clCreateFromGLTexture3D");
  add_creator<&Dispatch::clCreateFromGLRenderbuffer>(table, "clCreateFromGLRenderbuffer");
  add_creator<&Dispatch::clCreateFromEGLImageKHR>(table, "clCreateFromEGLImageKHR");
  add_core<&Dispatch::clCreateBufferWithProperties, create_buffer_with_properties>(
      table, "clCreateBufferWithProperties");
  add_core<&Dispatch::clSetMemObjectDestructorCallback, set_destructor>(table);
  add_core<&Dispatch::clSVMAlloc, allocate_svm>(table, "clSVMAlloc");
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
