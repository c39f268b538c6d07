// The functions that make and free memory objects and shared virtual memory.
#include "taps/opencl/memory.hpp"

#include <map>
#include <optional>
#include <span>

#include "record/recorder.h"
#include "taps/common/frees.hpp"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/opencl/device.hpp"

namespace kerntap::opencl {
namespace {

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

void* allocate_svm(const Dispatch& next, cl_context context, cl_svm_mem_flags flags, size_t bytes,
                   cl_uint alignment) {
  void* pointer = next.clSVMAlloc(context, flags, bytes, alignment);
  if (pointer != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] {
      shared_memory().add(pointer, bytes);
      const kerntap_allocation allocation{.kind = KERNTAP_MEMORY_SVM,
                                          .device = device_of(next, context),
                                          .address = taps::key_of(pointer),
                                          .bytes = bytes};
      kerntap_recorder_allocate(&allocation);
    });
  }
  return pointer;
}

void free_svm(const Dispatch& next, cl_context context, void* pointer) {
  if (shared_memory().remove(pointer)) {
    kerntap_recorder_free(taps::key_of(pointer), 1);
  }
  next.clSVMFree(context, pointer);
}

cl_int set_destructor(const Dispatch& next, cl_mem object,
                      void(CL_CALLBACK* callback)(cl_mem, void*), void* context) {
  kerntap_recorder_count(KERNTAP_COUNTER_CALLBACKS, 1);
  return next.clSetMemObjectDestructorCallback(object, callback, context);
}

/// With a callback, the program frees them itself.
cl_int enqueue_svm_free(const Dispatch& next, cl_command_queue queue, cl_uint count,
                        void** pointers,
                        void(CL_CALLBACK* callback)(cl_command_queue, cl_uint, void**, void*),
                        void* context, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  std::map<const void*, size_t> freed;
  taps::or_count(KERNTAP_COUNTER_LOST_MEMORY, [&] {
    for (const void* pointer :
         std::span(pointers, callback == nullptr && pointers != nullptr ? count : 0)) {
      if (const std::optional<size_t> bytes = shared_memory().remove(pointer)) {
        freed.emplace(pointer, *bytes);
        taps::begin_free(taps::key_of(pointer), 1);
      }
    }
  });
  kerntap_recorder_count(KERNTAP_COUNTER_CALLBACKS, callback != nullptr ? 1 : 0);
  const cl_int status =
      next.clEnqueueSVMFree(queue, count, pointers, callback, context, wait_count, waits, event);
  taps::end_frees(status != CL_SUCCESS);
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

void add_memory_handlers(Dispatch& table) {
  add_creators<&Dispatch::clCreateBuffer, &Dispatch::clCreateBufferWithProperties,
               &Dispatch::clCreateSubBuffer, &Dispatch::clCreateImage,
               &Dispatch::clCreateImageWithProperties, &Dispatch::clCreateImage2D,
               &Dispatch::clCreateImage3D, &Dispatch::clCreatePipe, &Dispatch::clCreateFromGLBuffer,
               &Dispatch::clCreateFromGLTexture>(table);
  table.clSetMemObjectDestructorCallback = kEntry<set_destructor>;
  table.clSVMAlloc = kEntry<allocate_svm>;
  table.clSVMFree = kEntry<free_svm>;
  table.clEnqueueSVMFree = kEntry<enqueue_svm_free>;
}

}  // namespace kerntap::opencl
