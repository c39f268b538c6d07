// Queues are created with profiling on, and answer as if they were not.
#include "taps/opencl/queues/queue.hpp"

#include <algorithm>

#include "probes/hooks.hpp"
#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/host_calls.hpp"
#include "taps/opencl/queues/faults.hpp"
#include "taps/opencl/queues/marker_words.hpp"
#include "taps/opencl/queues/markers.hpp"
#include "taps/opencl/registry.hpp"

namespace kerntap::opencl {
namespace {

using Properties = std::vector<cl_queue_properties>;

struct Queues {
  Registry<Queue> by_handle;
  uint64_t count = 0;
};

bool needs_forcing(cl_command_queue_properties flags) {
  return (flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0;
}

Queue* remember(const Dispatch& next, cl_command_queue handle, bool forced,
                std::shared_ptr<const QueueRequest> asked = nullptr) {
  auto* device = handle != nullptr
                     ? query<cl_device_id>(next.clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE)
                     : nullptr;
  if (device == nullptr) {
    return nullptr;
  }
  const auto flags =
      query<cl_command_queue_properties>(next.clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
  if (needs_forcing(flags)) {
    kerntap_recorder_note(KERNTAP_BACKEND_OPENCL, KERNTAP_NOTE_NO_TIMES, "a queue");
  }
  auto* context = query<cl_context>(next.clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT);
  const auto references =
      query<cl_uint>(next.clGetCommandQueueInfo, handle, CL_QUEUE_REFERENCE_COUNT);
  Device& known_device = Device::of(next, device);
  auto& queues = taps::immortal<Queues>();
  return &queues.by_handle.assign(handle, [&](Queue& queue) {
    queue.context = context;
    queue.references = references;
    queue.device_handle = device;
    queue.device = &known_device;
    queue.number = ++queues.count;
    queue.out_of_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
    queue.profiling_forced = forced;
    queue.asked = std::move(asked);
    queue.last_launch = 0;
    queue.unmarked.take();
    std::vector<uint64_t> stale;
    queue.take_waits(stale);
  });
}

/// Tries `create(true)`, which adds profiling, and then the program's own request.
template <typename Create>
cl_command_queue create_profiled(const Dispatch& next, bool force,
                                 std::shared_ptr<const QueueRequest> asked, Create create) {
  cl_command_queue handle = force ? create(true) : nullptr;
  const bool forced = handle != nullptr;
  if (!forced) {
    handle = create(false);
    asked.reset();
  }
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                 [&] { remember(next, handle, forced, std::move(asked)); });
  return handle;
}

cl_command_queue create_queue(const Dispatch& next, cl_context context, cl_device_id device,
                              cl_command_queue_properties flags, cl_int* error) {
  return create_profiled(next, needs_forcing(flags), nullptr, [&](bool profiled) {
    return next.clCreateCommandQueue(context, device,
                                     profiled ? flags | CL_QUEUE_PROFILING_ENABLE : flags, error);
  });
}

/// The same list with profiling on, or an empty one if it needs no change.
Properties with_profiling(Properties list) {
  if (list.empty()) {
    list.push_back(0);
  }
  size_t at = 0;
  while (list[at] != 0 && list[at] != CL_QUEUE_PROPERTIES) {
    at += 2;
  }
  if (list[at] == 0) {
    list.insert(list.end() - 1, {CL_QUEUE_PROPERTIES, 0});
  }
  if (!needs_forcing(list[at + 1])) {
    return {};
  }
  list[at + 1] |= CL_QUEUE_PROFILING_ENABLE;
  return list;
}

cl_command_queue create_queue_with_properties(const Target& target, cl_context context,
                                              cl_device_id device,
                                              const cl_queue_properties* properties,
                                              cl_int* error) {
  std::shared_ptr<QueueRequest> asked;
  Properties changed;
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    asked = std::make_shared<QueueRequest>(QueueRequest{.creator = target});
    if (properties != nullptr) {
      const cl_queue_properties* end = properties;
      while (*end != 0) {
        end += 2;
      }
      asked->properties.assign(properties, end + 1);
    }
    changed = with_profiling(asked->properties);
  });
  return create_profiled(target.next, !changed.empty(), std::move(asked), [&](bool profiled) {
    return target.call<cl_command_queue>(context, device, profiled ? changed.data() : properties,
                                         error);
  });
}

/// The tap cannot add profiling to it, but must forget the queue that had its handle before.
uintptr_t create_unknown_queue(const ExtensionCall& call) {
  const uintptr_t result = call.forward();
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    remember(call.target.next, reinterpret_cast<cl_command_queue>(result), false);
  });
  return result;
}

cl_int get_queue_info(const Dispatch& next, cl_command_queue handle, cl_command_queue_info name,
                      size_t size, void* value, size_t* size_out) {
  const Queue* queue = Queue::find(handle);
  if (queue != nullptr && queue->asked && name == CL_QUEUE_PROPERTIES_ARRAY) {
    // Drivers differ in how they return the properties. So the tap creates a queue just as the
    // program asked for it, and queries that.
    const Properties& asked = queue->asked->properties;
    if (auto* twin = queue->asked->creator.call<cl_command_queue>(
            queue->context.load(), queue->device_handle, asked.empty() ? nullptr : asked.data(),
            static_cast<cl_int*>(nullptr))) {
      const cl_int status = next.clGetCommandQueueInfo(twin, name, size, value, size_out);
      next.clReleaseCommandQueue(twin);
      return status;
    }
  }
  const cl_int status = next.clGetCommandQueueInfo(handle, name, size, value, size_out);
  if (queue != nullptr && queue->profiling_forced && name == CL_QUEUE_PROPERTIES &&
      status == CL_SUCCESS && value != nullptr) {
    *static_cast<cl_command_queue_properties*>(value) &= ~cl_ulong{CL_QUEUE_PROFILING_ENABLE};
  }
  return status;
}

cl_int retain_queue(const Dispatch& next, cl_command_queue handle) {
  if (Queue* queue = Queue::find(handle)) {
    ++queue->references;
  }
  return next.clRetainCommandQueue(handle);
}

cl_int release_queue(const Dispatch& next, cl_command_queue handle) {
  // This comes first, because another thread may be given the handle as soon as it is released.
  Queue* queue = Queue::find(handle);
  const bool is_last = queue != nullptr && --queue->references == 0;
  if (is_last) {
    close_markers(*queue, handle);
  }
  const cl_int status = next.clReleaseCommandQueue(handle);
  if (is_last) {
    taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, tend_marker_words);
  }
  return status;
}

cl_int finish(const Dispatch& next, cl_command_queue handle) {
  Queue* known = Queue::find(handle);
  const uint64_t unseen = known != nullptr ? known->unseen.take() : 0;
  const uint64_t last_launch = known != nullptr ? known->last_launch.load() : 0;
  HostCall wait(KERNTAP_KIND_WAIT, "clFinish", on_queue(known));
  const cl_int status = wait.end(next.clFinish(handle));
  if (known != nullptr) {
    known->unseen.resolve(unseen, status == CL_SUCCESS);
  }
  taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, [&] {
    if (Queue* queue = Queue::of(next, handle)) {
      note_wait_result(status, "clFinish");
      queue->settle();
      queue->note_finished(status == CL_SUCCESS ? last_launch : 0);
    }
  });
  return status;
}

}  // namespace

Queue* Queue::find(const void* handle) {
  return taps::immortal<Queues>().by_handle.find(handle);
}

Queue* Queue::of(const Dispatch& next, cl_command_queue handle) {
  Queue* queue = find(handle);
  // A function that the tap does not know may have created it.
  return queue != nullptr ? queue : remember(next, handle, false);
}

void Queue::settle(InFlight::Ticket ended) {
  in_flight.settle(InFlight::Reach::kToFirstUnfinished);
  if (out_of_order) {
    in_flight.settle(ended);
  }
  if (probes::any_on()) {
    probes::collect();
  }
}

void Queue::note_finished(uint64_t launch) {
  if (has_untimed() && !has_faulted() &&
      last_finished_.exchange(launch, std::memory_order_relaxed) != launch) {
    kerntap_recorder_finished(launch);
  }
}

bool Queue::may_be_busy() {
  return has_untimed() ? last_finished_ != last_launch
                       : !in_flight.settle(InFlight::Reach::kToFirstUnfinished);
}

void Queue::add_waits(const std::vector<uint64_t>& launches) {
  const std::scoped_lock lock(mutex_);
  waits_.insert(launches.begin(), launches.end());
  has_waits_ = true;
}

void Queue::take_waits(std::vector<uint64_t>& deps) {
  if (has_waits_.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(mutex_);
    waits_.insert(deps.begin(), deps.end());
    deps.assign(waits_.begin(), waits_.end());
    waits_.clear();
    has_waits_ = false;
  }
}

void Queue::settle_all() {
  for (Queue* queue : taps::immortal<Queues>().by_handle.all()) {
    queue->in_flight.settle(InFlight::Reach::kAll);
  }
}

bool Queue::any_in(cl_context context) {
  return std::ranges::any_of(
      taps::immortal<Queues>().by_handle.all(),
      [context](const Queue* queue) { return queue->references > 0 && queue->context == context; });
}

void add_queue_handlers(Handlers& handlers) {
  Dispatch& table = handlers.table;
  table.clCreateCommandQueue = kEntry<create_queue>;
  add_core<&Dispatch::clCreateCommandQueueWithProperties, create_queue_with_properties>(table);
  table.clGetCommandQueueInfo = kEntry<get_queue_info>;
  table.clRetainCommandQueue = kEntry<retain_queue>;
  table.clReleaseCommandQueue = kEntry<release_queue>;
  table.clFinish = kEntry<finish>;
  handlers.add({{"clCreateCommandQueueWithPropertiesKHR", kTyped<create_queue_with_properties>},
                {"clCreatePerfCountersCommandQueueINTEL", create_unknown_queue},
                names_from("clCreateCommandQueue", create_unknown_queue)});
}

}  // namespace kerntap::opencl
