// The events that the program holds: what they stand for, and what the program learns from them.
#include "taps/opencl/queues/events.hpp"

#include <algorithm>
#include <atomic>
#include <span>

#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/host_calls.hpp"
#include "taps/opencl/queues/faults.hpp"
#include "taps/opencl/queues/markers.hpp"

namespace kerntap::opencl {
namespace {

struct Event {
  Queue* queue = nullptr;
  uint64_t launch = 0;
  InFlight::Ticket ticket = 0;
  std::vector<uint64_t> awaited;  ///< For a marker or a barrier.
  uint64_t references = 1;        ///< The program's own.
};

taps::HandleMap<Event>& known_events() {
  return taps::immortal<taps::HandleMap<Event>>();
}

template <typename Visit>
void visit_event(cl_event handle, Visit visit) {
  known_events().update(taps::key_of(handle), [&visit](Event& event) {
    visit(event);
    return true;
  });
}

Queue* queue_of(cl_event handle) {
  Queue* queue = nullptr;
  visit_event(handle, [&queue](const Event& event) { queue = event.queue; });
  return queue;
}

/// Writes the outcomes of these events' commands now. The program knows that they have ended, so it
/// may exit before the driver calls back.
void settle_queues_of(std::span<const cl_event> events, bool have_succeeded) {
  taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, [=] {
    for (cl_event handle : events) {
      Event known;
      visit_event(handle, [&known](const Event& event) { known = event; });
      if (known.queue == nullptr) {
        continue;
      }
      known.queue->settle(known.ticket);
      // A driver may call a command complete before it tells of a fault; see has_faulted.
      if (have_succeeded && known.queue->has_untimed() &&
          query<cl_ulong>(known.queue->device->next().clGetEventProfilingInfo, handle,
                          CL_PROFILING_COMMAND_END) != 0) {
        known.queue->note_finished(known.launch);
        for (const uint64_t launch : known.awaited) {
          known.queue->note_finished(launch);
        }
      }
    }
  });
}

cl_int retain_event(const Dispatch& next, cl_event handle) {
  visit_event(handle, [](Event& event) { ++event.references; });
  return next.clRetainEvent(handle);
}

cl_int release_event(const Dispatch& next, cl_event handle) {
  // This comes first, because another thread may be given the same handle as soon as it is
  // released.
  known_events().update(taps::key_of(handle), [](Event& event) { return --event.references > 0; });
  return next.clReleaseEvent(handle);
}

cl_int get_profiling_info(const Dispatch& next, cl_event handle, cl_profiling_info name,
                          size_t size, void* value, size_t* size_out) {
  Queue* queue = queue_of(handle);
  if (queue == nullptr && handle != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
      queue = Queue::of(
          next, query<cl_command_queue>(next.clGetEventInfo, handle, CL_EVENT_COMMAND_QUEUE));
    });
  }
  if (queue != nullptr && queue->profiling_forced) {
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  }
  return next.clGetEventProfilingInfo(handle, name, size, value, size_out);
}

cl_int get_event_info(const Dispatch& next, cl_event handle, cl_event_info name, size_t size,
                      void* value, size_t* size_out) {
  const cl_int status = next.clGetEventInfo(handle, name, size, value, size_out);
  if (status == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS && value != nullptr) {
    const bool has_ended = *static_cast<cl_int*>(value) <= CL_COMPLETE;
    const int64_t now_ns = kerntap_recorder_now_ns();
    spin_of_thread().poll({KERNTAP_BACKEND_OPENCL, KERNTAP_KIND_WAIT, "clGetEventInfo"}, now_ns,
                          now_ns, has_ended, [handle] { return on_queue(queue_of(handle)); });
    if (has_ended) {
      settle_queues_of({&handle, 1}, *static_cast<cl_int*>(value) == CL_COMPLETE);
    }
  }
  return status;
}

cl_int CL_API_CALL wait_for_events(cl_uint count, const cl_event* events) {
  const bool any = count > 0 && events != nullptr;
  cl_event first = any ? events[0] : nullptr;
  HostCall wait(KERNTAP_KIND_WAIT, "clWaitForEvents", on_queue(queue_of(first)));
  const cl_int status = wait.end(next_table(first).clWaitForEvents(count, events));
  if (any) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                   [status] { note_wait_result(status, "clWaitForEvents"); });
    settle_queues_of({events, count}, status == CL_SUCCESS);
  }
  return status;
}

cl_int set_callback(const Dispatch& next, cl_event handle, cl_int status,
                    void(CL_CALLBACK* callback)(cl_event, cl_int, void*), void* context) {
  kerntap_recorder_count(KERNTAP_COUNTER_CALLBACKS, 1);
  return next.clSetEventCallback(handle, status, callback, context);
}

constinit std::atomic<int64_t> unset_user_events = 0;

void count_unset_user_events(int64_t change) {
  unset_user_events += change;
  kerntap_recorder_count(KERNTAP_COUNTER_OPEN_GATES, static_cast<uint64_t>(change));
}

cl_event create_user_event(const Dispatch& next, cl_context context, cl_int* error) {
  cl_event handle = next.clCreateUserEvent(context, error);
  count_unset_user_events(handle != nullptr ? 1 : 0);
  return handle;
}

cl_int set_user_event_status(const Dispatch& next, cl_event handle, cl_int execution_status) {
  if (execution_status < 0) {
    expect_failure(execution_status);
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, note_failed_user_event);
  }
  // This comes first, since a kernel that the event releases may kill the process before the call
  // returns.
  count_unset_user_events(-1);
  const cl_int status = next.clSetUserEventStatus(handle, execution_status);
  count_unset_user_events(status != CL_SUCCESS ? 1 : 0);
  if (execution_status < 0) {
    taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, Queue::settle_all);
  }
  return status;
}

/// The launches that a marker stands for. Only the newest are kept, or the list would grow with
/// each marker of a chain.
std::vector<uint64_t> launches_for_marker(const Queue& queue, const EventParameters& events) {
  constexpr size_t kMaxAwaited = 32;
  std::vector<uint64_t> launches = launches_in(events);
  if (const uint64_t last = queue.last_launch; events.wait_count == 0 && last != 0) {
    launches.push_back(last);
  }
  launches.erase(launches.begin(),
                 launches.end() - std::min<ptrdiff_t>(std::ssize(launches), kMaxAwaited));
  return launches;
}

/// A marker or a barrier is no launch, but passes on what it waits for: to those that wait for its
/// event and, where it holds the queue up, to the queue's next launch.
template <typename Forward>
cl_int enqueue_marker(const Dispatch& next, cl_command_queue handle, const EventParameters& events,
                      bool is_barrier, Forward forward) {
  // The list is read before the call, because programs pass one variable as both the list and the
  // result.
  Event marker;
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    marker.queue = Queue::of(next, handle);
    if (marker.queue != nullptr) {
      marker.awaited = launches_for_marker(*marker.queue, events);
    }
  });
  const cl_int status = forward();
  if (status == CL_SUCCESS && marker.queue != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
      if (events.wait_count > 0 && (is_barrier || !marker.queue->out_of_order)) {
        marker.queue->add_waits(marker.awaited);
      }
      if (events.out != nullptr) {
        known_events().assign(taps::key_of(*events.out), std::move(marker));
      }
    });
  }
  return status;
}

template <auto Function>
cl_int enqueue_with_wait_list(const Dispatch& next, cl_command_queue queue, cl_uint count,
                              const cl_event* list, cl_event* out) {
  return enqueue_marker(next, queue, {count, list, out},
                        Function == &Dispatch::clEnqueueBarrierWithWaitList,
                        [&] { return (next.*Function)(queue, count, list, out); });
}

cl_int enqueue_plain_marker(const Dispatch& next, cl_command_queue queue, cl_event* out) {
  return enqueue_marker(next, queue, {0, nullptr, out}, false,
                        [&] { return next.clEnqueueMarker(queue, out); });
}

cl_int enqueue_wait(const Dispatch& next, cl_command_queue queue, cl_uint count,
                    const cl_event* list) {
  return enqueue_marker(next, queue, {count, list, nullptr}, true,
                        [&] { return next.clEnqueueWaitForEvents(queue, count, list); });
}

}  // namespace

std::vector<uint64_t> launches_in(const EventParameters& events) {
  std::vector<uint64_t> launches;
  if (events.wait_list == nullptr) {
    return launches;
  }
  for (cl_event handle : std::span(events.wait_list, events.wait_count)) {
    visit_event(handle, [&launches](const Event& event) {
      if (event.launch != 0) {
        launches.push_back(event.launch);
      }
      launches.insert(launches.end(), event.awaited.begin(), event.awaited.end());
    });
  }
  std::ranges::sort(launches);
  launches.erase(std::ranges::unique(launches).begin(), launches.end());
  return launches;
}

void remember_event(cl_event event, Queue* queue, uint64_t launch, InFlight::Ticket ticket) {
  known_events().assign(taps::key_of(event), {.queue = queue, .launch = launch, .ticket = ticket});
}

bool has_unset_user_events() {
  return unset_user_events > 0;
}

void add_event_handlers(Handlers& handlers) {
  Dispatch& table = handlers.table;
  table.clRetainEvent = kEntry<retain_event>;
  table.clReleaseEvent = kEntry<release_event>;
  table.clGetEventProfilingInfo = kEntry<get_profiling_info>;
  table.clGetEventInfo = kEntry<get_event_info>;
  table.clWaitForEvents = wait_for_events;
  table.clSetEventCallback = kEntry<set_callback>;
  table.clCreateUserEvent = kEntry<create_user_event>;
  table.clSetUserEventStatus = kEntry<set_user_event_status>;
  table.clEnqueueWaitForEvents = kEntry<enqueue_wait>;
  table.clEnqueueMarker = kEntry<enqueue_plain_marker>;
  table.clEnqueueMarkerWithWaitList =
      kEntry<enqueue_with_wait_list<&Dispatch::clEnqueueMarkerWithWaitList>>;
  table.clEnqueueBarrierWithWaitList =
      kEntry<enqueue_with_wait_list<&Dispatch::clEnqueueBarrierWithWaitList>>;
}

}  // namespace kerntap::opencl
