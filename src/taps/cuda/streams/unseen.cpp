#include "taps/cuda/streams/unseen.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "record/recorder.h"
#include "taps/cuda/contexts.hpp"
#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {
namespace {

std::atomic<uint64_t> calls_taken = 0;
std::atomic<uint64_t> calls_finished = 0;

/// These take a stream, but nothing that they do can fault or keep the stream waiting for ever.
constexpr auto kHarmlessPrefixes = std::to_array<std::string_view>(
    {"cuGraphUpload", "cuGraphicsUnmapResources", "cuMemDiscard", "cuMemPrefetch",
     "cuSignalExternalSemaphores", "cuStreamAttachMem", "cuStreamCopyAttributes", "cuStreamCreate",
     "cuStreamDestroy", "cuStreamGet", "cuStreamIsCapturing", "cuStreamSetAttribute",
     "cuStreamSetFlags", "cuStreamUpdateCaptureDependencies"});

/// Nothing tells a function's parameters. The surest sign of a stream among them is a variant
/// for the per-thread default stream, and the driver's naming habits are the next.
bool is_named_for_streams(std::string_view name) {
  constexpr auto kPrefixes =
      std::to_array<std::string_view>({"cuLaunch", "cuMemcpy", "cuMemset", "cuStream"});
  return name.substr(0, name.find('_')).ends_with("Async") || starts_with_any(name, kPrefixes);
}

/// The counter wraps around, so adding the negated amount subtracts it.
void uncount(uint64_t calls) {
  kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK, 0 - calls);
}

void begin_unseen(const Call& /*call*/) {
  ordinal_of(current_context());  // The context counts among those that the program uses.
  kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK, 1);
}

void end_unseen(const Call& call) {
  if (call.result == CUDA_SUCCESS) {
    ++calls_taken;
  } else if (!call.met_fault) {
    uncount(1);
  }
}

CallRow unseen_row(const char* name) {
  return {.name = name, .enter = begin_unseen, .exit = end_unseen};
}

/// For work that cannot fault, and so casts doubt only on the launch that waits behind it. The
/// stream is parameter number `Index`, and no parameter before it is wider than a pointer.
template <size_t Index>
void hold_up(const Call& call) {
  CUstream handle = call.parameters<std::array<CUstream, Index + 1>>()[Index];
  if (call.result == CUDA_SUCCESS && !may_be_capturing(call, handle)) {
    if (Stream* stream = Stream::of(call, handle)) {
      stream->add_unseen_work();
    }
  }
}

}  // namespace

std::optional<CallRow> row_for_unknown(std::string_view name, bool has_per_thread_variant) {
  const bool takes_stream = has_per_thread_variant || is_named_for_streams(name);
  return takes_stream && !starts_with_any(name, kHarmlessPrefixes)
             ? std::optional(unseen_row(nullptr))
             : std::nullopt;
}

uint64_t unseen_calls_taken() {
  return calls_taken.load();
}

void note_unseen_calls_finished(uint64_t count) {
  // With several contexts, the work may be in another one than the program waited for.
  if (has_several_contexts()) {
    return;
  }
  for (uint64_t finished = calls_finished.load(); finished < count;) {
    if (calls_finished.compare_exchange_weak(finished, count)) {
      uncount(count - finished);
      return;
    }
  }
}

void note_device_launches(const char* means) {
  static std::atomic<bool> noted = false;
  if (!noted.exchange(true)) {
    kerntap_recorder_note(KERNTAP_BACKEND_CUDA, KERNTAP_NOTE_DEVICE_LAUNCHES, means);
  }
}

void add_unseen_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(), {
                              {.name = "cuLaunchHostFunc", .exit = hold_up<0>},
                              {.name = "cuLaunchHostFunc_v2", .exit = hold_up<0>},
                              {.name = "cuStreamAddCallback", .exit = hold_up<0>},
                              {.name = "cuGraphicsMapResources", .exit = hold_up<2>},
                              // These take no stream, but make all of a context's streams wait.
                              unseen_row("cuCtxWaitEvent"),
                              unseen_row("cuGreenCtxWaitEvent"),
                          });
}

}  // namespace kerntap::cuda
