#include "taps/cuda/host_calls.hpp"

#include "taps/common/looked_up.hpp"
#include "taps/cuda/code/code_image.hpp"
#include "taps/cuda/contexts.hpp"
#include "taps/cuda/cupti/timing.hpp"
#include "taps/cuda/devices.hpp"
#include "taps/cuda/streams/events.hpp"
#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {
namespace {

using enum HostCallRow::When;

void add_stream_facts(const Stream* stream, taps::FactList& facts) {
  if (stream != nullptr) {
    facts.add(KERNTAP_FACT_DEVICE, stream->device());
    facts.add(KERNTAP_FACT_STREAM, stream->number());
  }
}

void of_stream(const Call& call, taps::FactList& facts) {
  add_stream_facts(Stream::of(call, call.parameters<CUstream>()), facts);
}

void of_event(const Call& call, taps::FactList& facts) {
  add_event_facts(call.parameters<CUevent>(), facts);
}

void add_context_facts(CUcontext context, taps::FactList& facts) {
  if (context != nullptr) {
    facts.add(KERNTAP_FACT_DEVICE, device_id(ordinal_of(context), DriverAccess::kAllowed));
  }
}

void of_current_context(const Call& /*call*/, taps::FactList& facts) {
  add_context_facts(current_context(), facts);
}

void of_context(const Call& call, taps::FactList& facts) {
  CUcontext given = call.parameters<CUcontext>();
  add_context_facts(given != nullptr ? given : current_context(), facts);
}

/// For the functions whose second parameter is a size in bytes.
void of_size(const Call& call, taps::FactList& facts) {
  facts.add(KERNTAP_FACT_BYTES, call.parameters<std::array<uint64_t, 2>>()[1]);
}

constexpr kerntap_kind kWaits = KERNTAP_KIND_WAIT;
constexpr kerntap_kind kAllocates = KERNTAP_KIND_ALLOCATION;
constexpr kerntap_kind kLoads = KERNTAP_KIND_LOAD;
constexpr kerntap_kind kCompiles = KERNTAP_KIND_COMPILE;

/// A function that has no row is recorded as a call of the driver, if it is watched and is slow.
constexpr auto kHostCallRows = std::to_array<HostCallRow>({
    {"cuStreamSynchronize", kWaits, kAlways, of_stream},
    {"cuEventSynchronize", kWaits, kAlways, of_event},
    {"cuCtxSynchronize", kWaits, kAlways, of_current_context},
    {"cuCtxSynchronize_v2", kWaits, kAlways, of_context},
    {"cuStreamQuery", kWaits, kIfPolled, of_stream},
    {"cuEventQuery", kWaits, kIfPolled, of_event},

    {"cuMemAlloc", kAllocates, kAlways},
    {"cuMemAlloc_v2", kAllocates, kAlways, of_size},
    {"cuMemAllocManaged", kAllocates, kAlways, of_size},
    {"cuMemAllocHost_v2", kAllocates, kAlways, of_size},
    {"cuMemHostAlloc", kAllocates, kAlways, of_size},
    {"cuMemHostRegister", kAllocates, kAlways, of_size},
    {"cuMemHostUnregister", kAllocates, kAlways},
    {"cuMemFree", kAllocates, kAlways},
    {"cuMemCreate", kAllocates, kAlways, of_size},
    {"cuMemRelease", kAllocates, kAlways},
    {"cuMemMap", kAllocates, kAlways, of_size},
    {"cuMemUnmap", kAllocates, kAlways, of_size},
    {"cuMemSetAccess", kAllocates, kAlways, of_size},
    {"cuMemPoolCreate", kAllocates, kAlways},
    {"cuMemPoolDestroy", kAllocates, kAlways},
    {"cuMemPoolTrimTo", kAllocates, kAlways},
    {"cuArrayCreate", kAllocates, kAlways},
    {"cuArray3DCreate", kAllocates, kAlways},
    {"cuArrayDestroy", kAllocates, kAlways},
    {"cuMipmappedArrayCreate", kAllocates, kAlways},
    {"cuMipmappedArrayDestroy", kAllocates, kAlways},
    {"cuIpcOpenMemHandle", kAllocates, kAlways},
    {"cuIpcCloseMemHandle", kAllocates, kAlways},
    // These take no longer than a launch, unless their pool has to grow.
    {"cuMemAllocAsync", kAllocates, kIfSlow, of_size},
    {"cuMemAllocFromPoolAsync", kAllocates, kIfSlow, of_size},
    {"cuMemFreeAsync", kAllocates, kIfSlow},
    {"cuMemMapArrayAsync", kAllocates, kIfSlow},
    {"cuMemAddress", kAllocates, kIfSlow},

    {"cuModuleLoad", kLoads, kAlways},
    {"cuModuleUnload", kLoads, kAlways},
    {"cuGraphInstantiate", kLoads, kAlways},
    // The runtime registers each of a program's thousands of libraries, and loads them lazily. The
    // work then falls to whichever of these calls first needs the code.
    {"cuLibrary", kLoads, kIfSlow},
    {"cuModuleGetFunction", kLoads, kIfSlow},
    {"cuModuleGetGlobal", kLoads, kIfSlow},
    {"cuKernelGetFunction", kLoads, kIfSlow},
    {"cuKernelSet", kLoads, kIfSlow},
    {"cuFuncLoad", kLoads, kIfSlow},
    {"cuFuncSet", kLoads, kIfSlow},
    {"cuGraphUpload", kLoads, kIfSlow},

    {"cuLinkAdd", kCompiles, kAlways},
    {"cuLinkComplete", kCompiles, kAlways},

    {"cuCtxCreate"},
    {"cuCtxDestroy"},
    {"cuCtxSetLimit"},
    {"cuCtxEnablePeerAccess"},
    {"cuDevicePrimaryCtxRetain"},
    {"cuDevicePrimaryCtxRelease"},
    {"cuDevicePrimaryCtxReset"},
});

/// Loading PTX makes the driver compile it. The image is the second parameter of these functions.
bool loads_ptx(const Call& call) {
  const std::string_view name = call.name;
  return (name.starts_with("cuModuleLoadData") || name == "cuLibraryLoadData") &&
         is_text(call.parameters<std::array<const void*, 2>>()[1]);
}

taps::HostFunction function_of(const Call& call, kerntap_kind kind) {
  return {KERNTAP_BACKEND_CUDA, kind == kLoads && loads_ptx(call) ? kCompiles : kind, call.name};
}

taps::FactList row_facts(const Call& call, const HostCallRow* row) {
  taps::FactList facts;
  if (row != nullptr && row->describe != nullptr) {
    row->describe(call, facts);
  }
  return facts;
}

const char* error_of(const Call& call) {
  return call.result != CUDA_SUCCESS ? error_name(call.result) : nullptr;
}

}  // namespace

const HostCallRow* host_call_row(std::string_view name) {
  const HostCallRow* best = nullptr;
  for (const HostCallRow& row : kHostCallRows) {
    if (name.starts_with(row.prefix) &&
        (best == nullptr || row.prefix.size() > best->prefix.size())) {
      best = &row;
    }
  }
  return best;
}

HostCall& HostCall::of_thread() {
  thread_local HostCall call{};
  return taps::looked_up(call);
}

void HostCall::before_handler(const Call& call, const HostCallRow* row) {
  issued_ns_ = entered_ns_ = 0;
  may_load_ = false;
  if (row == nullptr || row->when != kIfPolled) {
    spin_.stop();
  }
  if (row != nullptr && row->when == kAlways) {
    open_ = function_of(call, row->kind).begin(row_facts(call, row));
  }
}

void HostCall::begin_copy(const Call& call, taps::FactList facts, const Stream* stream) {
  add_stream_facts(stream, facts);
  if (open_ == 0) {
    open_ = function_of(call, KERNTAP_KIND_BLOCKING_COPY).begin(facts);
  }
}

int64_t HostCall::issue_to(const Stream* stream) {
  stream_ = stream;
  return issued_ns_ = kerntap_recorder_now_ns();
}

void HostCall::enter_driver() {
  if (entered_ns_ != 0) {
    return;
  }
  if (issued_ns_ == 0) {
    entered_ns_ = kerntap_recorder_now_ns();
  } else if (are_launches_timed.load(std::memory_order_relaxed)) {
    entered_ns_ = taps::note_overhead(KERNTAP_BACKEND_CUDA, taps::kRecordingOverhead, issued_ns_);
  } else {
    entered_ns_ = issued_ns_;  // Without times, there is no gap that the overhead could explain.
  }
}

void HostCall::leave_driver(const Call& call, const HostCallRow* row) {
  const int64_t begin_ns = entered_ns_;  // It is 0 if the handler ran out of memory.
  if (open_ != 0) {
    taps::end_host_call(std::exchange(open_, 0), error_of(call));
    return;
  }
  const int64_t end_ns = kerntap_recorder_now_ns();
  if (begin_ns == 0 || (row != nullptr && row->when == kAlways)) {
    return;
  }
  if (row != nullptr && row->when == kIfPolled) {
    spin_.poll(function_of(call, row->kind), begin_ns, end_ns, call.result != CUDA_ERROR_NOT_READY,
               [&] { return row_facts(call, row); });
  } else if (end_ns - begin_ns >= taps::kSlowCallNs) [[unlikely]] {
    taps::FactList facts = row_facts(call, row);
    kerntap_kind kind = row != nullptr ? row->kind : KERNTAP_KIND_DRIVER;
    if (issued_ns_ != 0) {
      add_stream_facts(stream_, facts);
      kind = may_load_ ? kLoads : KERNTAP_KIND_SLOW_LAUNCH;
    }
    function_of(call, kind).write(begin_ns, end_ns, facts, error_of(call));
  }
}

}  // namespace kerntap::cuda
