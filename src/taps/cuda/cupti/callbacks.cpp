#include "taps/cuda/cupti/callbacks.hpp"

#include <string_view>
#include <vector>

#include "probes/capture/chooser.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/capture/cubins.hpp"
#include "taps/cuda/capture/own_calls.hpp"
#include "taps/cuda/catching/caught_call.hpp"
#include "taps/cuda/catching/entry_points.hpp"
#include "taps/cuda/graphs/graphs.hpp"

namespace kerntap::cuda {
namespace {

/// This is well past the driver's last callback id, which is near 900 in CUDA 13.
constexpr CUpti_CallbackId kMaxCallbackId = 2048;

/// By callback id. The names are those that the CUPTI in use knows.
std::vector<WatchedFunction> choose_callbacks() {
  std::vector<std::string_view> names(kMaxCallbackId);
  for (CUpti_CallbackId id = 1; id < kMaxCallbackId; ++id) {
    if (const char* name = nullptr;
        cupti().cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS &&
        name != nullptr) {
      names[id] = name;
    }
  }
  return choose_functions(names);
}

void on_driver_call(const WatchedFunction& function, const CUpti_CallbackData& data) {
  using enum CaughtCall::Phase;
  CaughtCall& caught = CaughtCall::of_thread();
  if (data.callbackSite == CUPTI_API_EXIT) {
    if (caught.phase == kPastCallback && caught.is(function, data.correlationId)) {
      caught.end(*static_cast<const CUresult*>(data.functionReturnValue));
    }
    return;
  }
  if (caught.phase == kOutside) {
    caught.begin(function, data.functionParams, kPastCallback);
  }
  if (caught.phase != kInTap) {
    caught.correlate(data.correlationId);
  } else {
    taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, [&] { OwnCalls::correlate(data.correlationId); });
  }
}

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  const void* resource = data.resourceDescriptor;
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
    note_cloned_node(*static_cast<const CUpti_GraphData*>(resource));
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    note_loaded_cubin(data.context, *static_cast<const CUpti_ModuleResourceData*>(resource));
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    note_unloaded_cubin(*static_cast<const CUpti_ModuleResourceData*>(resource));
  }
}

void CUPTIAPI on_callback(void* functions, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
    on_driver_call(static_cast<const WatchedFunction*>(functions)[id % kMaxCallbackId],
                   *static_cast<const CUpti_CallbackData*>(data));
  } else {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                   [=] { on_resource(id, *static_cast<const CUpti_ResourceData*>(data)); });
  }
}

}  // namespace

CUptiResult subscribe(CUpti_SubscriberHandle* subscriber) {
  static auto& functions = *new std::vector(choose_callbacks());
  const CUptiResult status = cupti().cuptiSubscribe(subscriber, on_callback, functions.data());
  if (status != CUPTI_SUCCESS) {
    return status;
  }
  for (CUpti_CallbackId id = 1; id < kMaxCallbackId; ++id) {
    if (const CallRow& row = functions[id].row;
        has_entry_points() ? row.expect_records != nullptr : row.name != nullptr) {
      cupti().cuptiEnableCallback(1, *subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }
  cupti().cuptiEnableCallback(1, *subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                              CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
  if (probes::is_capturing_on()) {
    for (const auto id :
         {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
      cupti().cuptiEnableCallback(1, *subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
    }
  }
  return status;
}

}  // namespace kerntap::cuda
