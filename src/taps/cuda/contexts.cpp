#include "taps/cuda/contexts.hpp"

#include <map>
#include <mutex>

#include "probes/hooks.hpp"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/calls.hpp"
#include "taps/cuda/code/kernels.hpp"
#include "taps/cuda/code/loaded_code.hpp"
#include "taps/cuda/streams/markers.hpp"
#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {
namespace {

struct Contexts {
  std::mutex mutex;
  std::map<CUcontext, uint32_t> ordinals;
};

void forget(CUcontext context) {
  forget_kernel_handles();
  forget_code_in(context);
  Stream::forget_all_in(context);
  forget_marker_mapping(context);
  probes::forget(context);
  kerntap_recorder_free_owned(taps::key_of(context));
  auto& contexts = taps::immortal<Contexts>();
  const std::scoped_lock lock(contexts.mutex);
  contexts.ordinals.erase(context);
}

void destroyed(const Call& call) {
  forget(call.parameters<CUcontext>());
}

bool is_primary_active(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  return driver().primary_state(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

/// The driver gives a primary context's handle only to those who retain it.
void find_primary(const Call& call) {
  const CUdevice device = call.parameters<CUdevice>();
  if (CUcontext context = nullptr;
      is_primary_active(device) && driver().retain_primary(&context, device) == CUDA_SUCCESS) {
    driver().release_primary(device);
    call.carried = taps::key_of(context);
  }
}

void reset_primary(const Call& call) {
  if (call.result == CUDA_SUCCESS && call.carried != 0) {
    forget(reinterpret_cast<CUcontext>(call.carried));
  }
}

void released_primary(const Call& call) {
  if (!is_primary_active(call.parameters<CUdevice>())) {
    reset_primary(call);
  }
}

}  // namespace

uint32_t ordinal_of(CUcontext context) {
  if (context == nullptr) {
    return 0;
  }
  auto& contexts = taps::immortal<Contexts>();
  std::unique_lock lock(contexts.mutex);
  if (const auto known = contexts.ordinals.find(context); known != contexts.ordinals.end()) {
    return known->second;
  }
  lock.unlock();
  CUdevice device = 0;
  if (const PushedContext pushed(context); driver().context_device(&device) != CUDA_SUCCESS) {
    return 0;
  }
  lock.lock();
  return contexts.ordinals[context] = static_cast<uint32_t>(device);
}

bool has_several_contexts() {
  auto& contexts = taps::immortal<Contexts>();
  const std::scoped_lock lock(contexts.mutex);
  return contexts.ordinals.size() > 1;
}

void add_context_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(), {
                              on_success<destroyed>("cuCtxDestroy", true),
                              {.name = "cuDevicePrimaryCtxReset",
                               .enter = find_primary,
                               .exit = reset_primary,
                               .is_prefix = true},
                              {.name = "cuDevicePrimaryCtxRelease",
                               .enter = find_primary,
                               .exit = released_primary,
                               .is_prefix = true},
                          });
}

}  // namespace kerntap::cuda
