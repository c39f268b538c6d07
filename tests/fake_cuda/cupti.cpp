#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "fake_cuda/calls.hpp"

namespace {

/// The tap matches calls by name, so their ids are just their places here.
#define FAKE_NAME(name) #name,
constexpr auto kCalls = std::to_array<const char*>(
    {nullptr, FAKE_PLAYED_CALLS(FAKE_NAME) FAKE_ANSWERED_CALLS(FAKE_NAME)});
#undef FAKE_NAME

/// Every record takes this much of a buffer.
constexpr size_t kRecordBytes = 512;

struct State {
  std::mutex mutex;
  std::mutex subscriber_mutex;
  CUpti_CallbackFunc callback = nullptr;
  void* user_data = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
  CUpti_BuffersCallbackRequestFunc provide = nullptr;
  CUpti_BuffersCallbackCompleteFunc receive = nullptr;
  std::string records;
  uint32_t correlation = 0;
  size_t dropped = 0;
  std::atomic<bool> has_records_on = false;
  bool wants_cleared = false;
  bool used_old_interface = false;
};

State& state() {
  static State& only = *new State;
  return only;
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  std::unique_lock lock(state().subscriber_mutex);
  if (const auto callback = state().callback;
      callback != nullptr && state().enabled.contains({domain, id})) {
    void* user_data = state().user_data;
    lock.unlock();
    callback(user_data, domain, id, data);
  }
}

}  // namespace

uint32_t fake::make_callbacks(const PlayedCall& call) {
  const auto is_it = [&call](const char* known) {
    return known != nullptr && std::strcmp(known, call.name) == 0;
  };
  const auto id =
      static_cast<CUpti_CallbackId>(std::ranges::find_if(kCalls, is_it) - kCalls.begin());
  CUresult result = call.result;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = call.name,
                          .functionParams = call.parameters,
                          .functionReturnValue = &result,
                          .correlationId = ++state().correlation};
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  if (call.inside != nullptr) {
    call.inside();
  }
  data.callbackSite = CUPTI_API_EXIT;
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  return data.correlationId;
}

void fake::clone_node(Node& original, uint64_t id) {
  Node copy{.id = id};
  CUpti_GraphData clone{.node = reinterpret_cast<CUgraphNode>(&copy),
                        .originalNode = reinterpret_cast<CUgraphNode>(&original)};
  const CUpti_ResourceData data{.resourceDescriptor = &clone};
  notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
}

bool fake::has_records_on() {
  return state().has_records_on;
}

void fake::add_record(const void* record, size_t bytes) {
  const std::scoped_lock lock(state().mutex);
  if (has_records_on()) {
    state()
        .records.append(static_cast<const char*>(record), bytes)
        .append(kRecordBytes - bytes, '\0');
  }
}

void fake::skip_calls(uint32_t count) {
  state().correlation += count;
}

void fake::drop_records(size_t count) {
  const std::scoped_lock lock(state().mutex);
  state().dropped += count;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* user_data) {
  const std::scoped_lock lock(state().subscriber_mutex);
  if (state().callback != nullptr) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&state());
  state().callback = callback;
  state().user_data = user_data;
  state().used_old_interface = true;
  // The tap must not leave its promise to a profiler that knows nothing of it.
  static const CUpti_CallbackFunc first = callback;
  return state().wants_cleared && callback != first ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult fake::enable_with_v2() {
  return state().used_old_interface ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                    : CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  state().used_old_interface = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  const std::scoped_lock lock(state().subscriber_mutex);
  state().callback = nullptr;
  state().enabled.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  const std::scoped_lock lock(state().subscriber_mutex);
  state().enabled.emplace(domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, uint32_t id, const char** name) {
  *name = id < kCalls.size() ? kCalls.at(id) : nullptr;
  return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc provide,
                                           CUpti_BuffersCallbackCompleteFunc receive) {
  state().provide = provide;
  state().receive = receive;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t*, void* value) {
  if (attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER) {
    state().wants_cleared = *static_cast<uint8_t*>(value) != 0;
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  const std::scoped_lock lock(state().mutex);
  while (!state().records.empty()) {
    uint8_t* buffer = nullptr;
    size_t bytes = 0;
    size_t max_records = 0;
    state().provide(&buffer, &bytes, &max_records);
    if (state().wants_cleared && std::ranges::any_of(std::span(buffer, bytes), std::identity())) {
      std::abort();
    }
    const size_t used = state().records.copy(reinterpret_cast<char*>(buffer), bytes);
    state().records.erase(0, used);
    state().receive(nullptr, 0, buffer, bytes, used);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + kRecordBytes;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = std::exchange(state().dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind) {
  state().has_records_on = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind) {
  state().has_records_on = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = reinterpret_cast<fake::Node*>(node)->id;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream stream, uint8_t per_thread, uint32_t* id) {
  *id = stream != nullptr ? reinterpret_cast<fake::Stream*>(stream)->number_in_records()
                          : 7U + per_thread;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  *time = static_cast<uint64_t>(
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  *text = "CUPTI_ERROR_UNKNOWN";
  return CUPTI_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
