#include "taps/opencl/queues/unseen.hpp"

#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/queues/queue.hpp"

namespace kerntap::opencl {
namespace {

uintptr_t call_unknown(const ExtensionCall& call) {
  const UnseenCall unseen(call.argument<const void*>(0));
  return call.forward();
}

uintptr_t call_newer_entry(const ExtensionCall& call) {
  return Queue::find(call.argument<const void*>(0)) != nullptr ? call_unknown(call)
                                                               : call.forward();
}

template <auto Function, typename Type = decltype(Function)>
struct UnseenCore;

template <auto Function, typename Result, typename First, typename... Rest>
struct UnseenCore<Function, Result (CL_API_CALL* Dispatch::*)(First, Rest...)> {
  static Result call(const Dispatch& next, First first, Rest... rest) {
    const UnseenCall unseen(first);
    return (next.*Function)(first, rest...);
  }
};

template <auto... Functions>
void add_unseen(Dispatch& table) {
  ((table.*Functions = kEntry<UnseenCore<Functions>::call>), ...);
}

}  // namespace

UnseenCall::UnseenCall(const void* queue) noexcept {
  kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK, 1);
  if (Queue* known = Queue::find(queue)) {
    work_ = &known->unseen;
  }
}

UnseenCall::~UnseenCall() {
  if (work_ != nullptr) {
    work_->add(1);
  }
}

void* cover_newer_entry(const Dispatch& next, void* function) {
  return function != nullptr ? stub_for(next, "", function, call_newer_entry) : nullptr;
}

void add_unseen_handlers(Handlers& handlers) {
  add_unseen<&Dispatch::clEnqueueAcquireGLObjects, &Dispatch::clEnqueueReleaseGLObjects,
             &Dispatch::clEnqueueAcquireEGLObjectsKHR, &Dispatch::clEnqueueReleaseEGLObjectsKHR>(
      handlers.table);
  // Such an event stands for the work of another API.
  add_unseen<&Dispatch::clCreateEventFromGLsyncKHR, &Dispatch::clCreateEventFromEGLSyncKHR>(
      handlers.table);
  handlers.add({names_from("clCreateEvent", call_unknown)});
  // A function is taken to give a device work unless its verb says that it does something else.
  handlers.add({names_from("cl", call_unknown)});
  for (const char* verb : {"clGet", "clSet", "clCreate", "clRetain", "clRelease", "clFinalize",
                           "clReImport", "clUnload", "clLog", "clIcd"}) {
    handlers.add({names_from(verb, nullptr)});
  }
}

}  // namespace kerntap::opencl
