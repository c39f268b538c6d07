// The driver functions that wait for a stream or a context. A fault shows in their results. A
// success shows that launches have finished, which CUPTI's records no longer do after a fault.
#include <memory>
#include <utility>
#include <vector>

#include "taps/cuda/contexts.hpp"
#include "taps/cuda/streams/streams.hpp"
#include "taps/cuda/streams/unseen.hpp"

namespace kerntap::cuda {
namespace {

// Programs poll streams, so those calls carry only a number and allocate nothing. It
// says what had been issued when the call began: another thread may issue more meanwhile.

void await_stream(const Call& call) {
  const Stream* stream = Stream::of(call, call.parameters<CUstream>());
  call.carried = stream != nullptr ? stream->last_launch() : 0;
}

void finish_stream(const Call& call) {
  if (call.result == CUDA_SUCCESS) {
    if (Stream* stream = Stream::of(call, call.parameters<CUstream>())) {
      stream->note_finished(call.carried);
    }
  }
}

/// What had been issued when a wait for a context began.
struct Awaited {
  std::vector<std::pair<Stream*, uint64_t>> last_launches;
  uint64_t unseen_calls;
};

void carry(const Call& call, CUcontext context) {
  call.carried = reinterpret_cast<uintptr_t>(new Awaited{
      .last_launches = Stream::unfinished_in(context), .unseen_calls = unseen_calls_taken()});
}

void await_current_context(const Call& call) {
  carry(call, current_context());
}

void await_context(const Call& call) {
  CUcontext given = call.parameters<CUcontext>();
  carry(call, given != nullptr ? given : current_context());
}

void finish_context(const Call& call) {
  const std::unique_ptr<Awaited> awaited(reinterpret_cast<Awaited*>(call.carried));
  if (!awaited || call.result != CUDA_SUCCESS) {
    return;
  }
  for (const auto& [stream, launch] : awaited->last_launches) {
    stream->note_finished(launch);
  }
  note_unseen_calls_finished(awaited->unseen_calls);
}

}  // namespace

void add_wait_calls(std::vector<CallRow>& rows) {
  rows.insert(
      rows.end(),
      {
          {.name = "cuStreamSynchronize", .enter = await_stream, .exit = finish_stream},
          {.name = "cuStreamQuery", .enter = await_stream, .exit = finish_stream},
          {.name = "cuCtxSynchronize", .enter = await_current_context, .exit = finish_context},
          {.name = "cuCtxSynchronize_v2", .enter = await_context, .exit = finish_context},
      });
}

}  // namespace kerntap::cuda
