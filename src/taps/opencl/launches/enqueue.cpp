#include "taps/opencl/launches/enqueue.hpp"

#include <cstring>

#include "format/settings.hpp"
#include "probes/hooks.hpp"
#include "taps/common/survive.hpp"
#include "taps/opencl/error_name.hpp"
#include "taps/opencl/queues/faults.hpp"
#include "taps/opencl/queues/markers.hpp"

namespace kerntap::opencl {
namespace {

/// Passing this to `mark_before` forces a marker, unless the queue has had no launch since its
/// last.
constexpr size_t kFullStretch = format::kMarkerSpacing;

}  // namespace

Enqueue::Enqueue(const Dispatch& next, cl_command_queue queue, const EventParameters& events,
                 const char* function) noexcept
    : next_(next), handle_(queue), events_(events), function_(function) {
  spin_of_thread().stop();
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] { queue_ = Queue::of(next, queue); });
  if (queue_ == nullptr) {
    return;
  }
  raced_ = queue_->overlap.enter();
  mark_before(queue_->device->is_pinpointed() ? kFullStretch : 1);
  // Light mode needs no events on a queue that has markers. On another queue it follows the event
  // of every 64th launch instead, which is the one after which a marker would be due. It follows
  // every event on an out-of-order queue, where the end of one launch says nothing about the
  // others, and when a probe needs them.
  if (kerntap_recorder_wants_times() == 0 && !queue_->out_of_order && !probes::any_on()) {
    watch_ = queue_->unmarked.is_due(2) && !has_markers(*queue_) ? Watch::kAsMarker : Watch::kNone;
  }
}

void Enqueue::mark_before(size_t launches) {
  if (queue_ != nullptr && queue_->unmarked.is_due(launches) && has_markers(*queue_)) {
    marker_status_ = put_marker(*queue_, handle_);
  }
}

void Enqueue::write(uint32_t kernel, taps::FactList& facts, std::span<const kerntap_arg> args) {
  args_ = args;
  launch_ = write_to(queue_, kernel, facts, args);
}

void Enqueue::write_replayed(Queue* queue, uint32_t kernel, taps::FactList& facts,
                             std::span<const kerntap_arg> args) {
  if (!replay_) {
    replay_ = std::make_unique<std::vector<uint64_t>>();
    watch_ = Watch::kTimed;
    mark_before(kFullStretch);
  }
  if (queue != nullptr && queue != queue_ && has_markers(*queue)) {
    give_up_markers("a command buffer runs on several queues");
  }
  if (const uint64_t launch = write_to(queue, kernel, facts, args); launch != 0) {
    replay_->push_back(launch);
    launch_ = launch;
  }
}

uint64_t Enqueue::write_to(Queue* queue, uint32_t kernel, taps::FactList& facts,
                           std::span<const kerntap_arg> args) {
  std::vector<uint64_t> deps = launches_in(events_);
  uint64_t unseen = 0;
  if (queue != nullptr) {
    queue->take_waits(deps);
    facts.add(KERNTAP_FACT_DEVICE, queue->device->id());
    facts.add(KERNTAP_FACT_STREAM, queue->number);
    if (queue->out_of_order) {
      facts.add(KERNTAP_FACT_OUT_OF_ORDER, 1);
    } else if (unseen = queue->unseen.take(); unseen != 0) {
      facts.add(KERNTAP_FACT_BEHIND_UNSEEN, 1);
    }
    if (raced_) {
      facts.add(KERNTAP_FACT_RACED, 1);
    }
    if (watch_ != Watch::kTimed) {
      facts.add(KERNTAP_FACT_UNTIMED, 1);
    }
  }
  if (host_ns_ == 0) {
    host_ns_ = kerntap_recorder_now_ns();
  }
  const kerntap_launch launch{.kernel = kernel,
                              .host_ns = host_ns_,
                              .facts = facts.data(),
                              .fact_count = facts.size(),
                              .args = args.data(),
                              .arg_count = args.size(),
                              .deps = deps.data(),
                              .dep_count = deps.size()};
  const uint64_t id = kerntap_recorder_launch(&launch);
  if (unseen != 0) {
    queue->unseen.resolve(unseen, id != 0);
  }
  return id;
}

void Enqueue::write_refusal(cl_int status) const {
  const std::string error = error_name(status);
  for (const uint64_t launch : launches()) {
    const kerntap_outcome refusal{.launch = launch, .error = error.c_str()};
    kerntap_recorder_outcome(&refusal);
  }
}

/// Many drivers give a buffer its memory only when a command first uses it.
void Enqueue::write_lack_of_memory() const {
  std::vector<uint64_t> objects(objects_.begin(), objects_.end());
  for (const kerntap_arg& argument : args_) {
    if (argument.bytes != nullptr && argument.size == sizeof(uint64_t)) {
      std::memcpy(&objects.emplace_back(), argument.bytes, argument.size);
    }
  }
  const kerntap_refusal refusal{.refuser = KERNTAP_REFUSER_FIRST_USE,
                                .function = function_,
                                .device = queue_->device->id(),
                                .pool = {.backend = KERNTAP_BACKEND_OPENCL},
                                .kind = KERNTAP_MEMORY_OBJECT,
                                .objects = objects.data(),
                                .object_count = objects.size()};
  kerntap_recorder_refusal(&refusal);
}

cl_event* Enqueue::event() {
  return events_.out == nullptr && is_watched() ? &own_event_ : events_.out;
}

void Enqueue::enter_driver() {
  if (host_ns_ != 0) {
    // Without times, there is no gap that the overhead could explain.
    entered_ns_ = watch_ != Watch::kTimed ? host_ns_
                                          : taps::note_overhead(KERNTAP_BACKEND_OPENCL,
                                                                taps::kRecordingOverhead, host_ns_);
  }
}

void Enqueue::leave_driver(cl_int status) {
  const int64_t begin_ns = std::exchange(entered_ns_, 0);
  if (blocks_) {
    blocking_.end(status);
  } else if (const int64_t end_ns = kerntap_recorder_now_ns();
             begin_ns != 0 && end_ns - begin_ns >= taps::kSlowCallNs) {
    taps::HostFunction{KERNTAP_BACKEND_OPENCL, KERNTAP_KIND_SLOW_LAUNCH, function_}.write(
        begin_ns, end_ns, on_queue(queue_));
  }
}

void Enqueue::count_launches() {
  if (watch_ != Watch::kTimed) {
    queue_->note_untimed();
  }
  if (watch_ == Watch::kAsMarker) {
    queue_->unmarked.take();
  } else {
    queue_->unmarked.add(launch_, launches().size());
  }
  // A refused marker matters only now that the driver has taken the command behind it.
  if (marker_status_ != CL_SUCCESS) {
    give_up_markers("enqueuing one gave " + error_name(marker_status_));
  }
}

void Enqueue::join_queue() {
  queue_->last_launch.store(launch_, std::memory_order_relaxed);
  if (launch_ != 0) {
    count_launches();
  }
  InFlight::Ticket ticket = 0;
  if (is_watched() && *event() != nullptr) {
    if (events_.out != nullptr) {
      next_.clRetainEvent(*events_.out);
    }
    ticket = queue_->in_flight.watch(*queue_->device, *event(), launch_, host_ns_,
                                     std::move(replay_), watch_ == Watch::kAsMarker);
  }
  if (events_.out != nullptr) {
    remember_event(*events_.out, queue_, launch_, ticket);
  }
  if (blocks_) {
    queue_->settle(ticket);
    queue_->note_finished(launch_);
  }
}

cl_int Enqueue::finish(cl_int status) noexcept {
  leave_driver(status);
  if (queue_ != nullptr) {
    queue_->overlap.leave();
  }
  taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, [&] {
    if (status != CL_SUCCESS) {
      write_refusal(status);
      if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE && queue_ != nullptr) {
        write_lack_of_memory();
      }
      if (blocks_ && queue_ != nullptr) {
        note_wait_result(status, "a blocking transfer");
      }
      return;
    }
    if (queue_ != nullptr) {
      join_queue();
    }
  });
  return status;
}

}  // namespace kerntap::opencl
