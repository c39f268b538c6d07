// Handles the driver's event functions. It tracks which launches each event stands for, and which
// streams wait for them.
#include "taps/cuda/streams/events.hpp"

#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "record/recorder.h"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {
namespace {

struct Event {
  std::vector<Stream::AwaitedLaunch> ends;
  uint64_t record = 0;
  uint32_t device = 0;  ///< That of the stream that it was recorded in, or 0 if that is unknown.
  uint32_t stream = 0;
};
std::atomic<uint64_t> record_count = 0;

taps::HandleMap<Event>& known_events() {
  return taps::immortal<taps::HandleMap<Event>>();
}

void set_ends(CUevent event, std::vector<Stream::AwaitedLaunch> ends,
              const Stream* stream = nullptr) {
  known_events().assign(taps::key_of(event), {.ends = std::move(ends),
                                              .record = ++record_count,
                                              .device = stream != nullptr ? stream->device() : 0,
                                              .stream = stream != nullptr ? stream->number() : 0});
}

/// Both variants of cuEventRecord begin with the same two parameters.
void record_event(const Call& call) {
  const auto& [event, handle] = call.parameters<cuEventRecord_params>();
  if (call.result == CUDA_SUCCESS) {
    Stream* stream = may_be_capturing(call, handle) ? nullptr : Stream::of(call, handle);
    set_ends(event, stream != nullptr ? stream->ends() : std::vector{Stream::AwaitedLaunch()},
             stream);
  }
}

void wait_for_event(const Call& call) {
  const auto& wait = call.parameters<cuStreamWaitEvent_params>();
  if (call.result == CUDA_SUCCESS && !may_be_capturing(call, wait.hStream)) {
    if (Stream* stream = Stream::of(call, wait.hStream)) {
      stream->wait_for(known_events().find(taps::key_of(wait.hEvent)).ends);
    }
  }
}

void forget_event(const Call& call) {
  known_events().take(taps::key_of(call.parameters<CUevent>()));
}

void record_context_event(const Call& call) {
  stands_for_unseen(call.parameters<std::array<CUevent, 2>>()[1]);
}

void open_event(const Call& call) {
  if (call.result == CUDA_SUCCESS) {
    stands_for_unseen(*call.parameters<cuIpcOpenEventHandle_params>().phEvent);
  }
}

// Programs poll events, so these two functions allocate nothing. If another thread records the
// event again during the call, the event then stands for launches that the call did not wait for.

void await_event(const Call& call) {
  call.carried = record_count.load();
}

void finish_event(const Call& call) {
  if (call.result != CUDA_SUCCESS) {
    return;
  }
  thread_local uint64_t last = 0;
  known_events().update(taps::key_of(call.parameters<CUevent>()), [&call](const Event& event) {
    if (event.record <= call.carried) {
      for (const Stream::AwaitedLaunch& awaited_launch : event.ends) {
        if (std::exchange(last, awaited_launch.launch) != awaited_launch.launch) {
          kerntap_recorder_finished(awaited_launch.launch);
        }
      }
    }
    return true;
  });
}

}  // namespace

void stands_for_unseen(CUevent event) {
  set_ends(event, {Stream::AwaitedLaunch()});
}

void add_event_facts(CUevent event, taps::FactList& facts) {
  known_events().update(taps::key_of(event), [&facts](const Event& known) {
    if (known.device != 0) {
      facts.add(KERNTAP_FACT_DEVICE, known.device);
      facts.add(KERNTAP_FACT_STREAM, known.stream);
    }
    return true;
  });
}

void add_event_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(),
              {
                  {.name = "cuEventRecord", .exit = record_event},
                  {.name = "cuEventRecordWithFlags", .exit = record_event},
                  {.name = "cuStreamWaitEvent", .exit = wait_for_event},
                  {.name = "cuEventDestroy_v2", .enter = forget_event},
                  {.name = "cuIpcOpenEventHandle", .exit = open_event},
                  {.name = "cuCtxRecordEvent", .enter = record_context_event},
                  {.name = "cuGreenCtxRecordEvent", .enter = record_context_event},
                  {.name = "cuEventSynchronize", .enter = await_event, .exit = finish_event},
                  {.name = "cuEventQuery", .enter = await_event, .exit = finish_event},
              });
}

}  // namespace kerntap::cuda
