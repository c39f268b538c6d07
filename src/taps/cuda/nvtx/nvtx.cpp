// NVTX ranges. Each library that uses NVTX injects this by itself, maybe before CUDA starts, so
// nothing here needs CUPTI or the driver.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include <codecvt>
#include <locale>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/cuda/nvtx/nvtx_payload.hpp"
#include "taps/cuda/nvtx/xla_operation.hpp"

namespace kerntap::cuda {
namespace {

/// What a push or a pop returns when no tool is attached.
constexpr int kNoTracking = NVTX_NO_PUSH_POP_TRACKING;

/// Domains and registered strings are pointers to these.
struct Strings {
  std::mutex mutex;
  std::set<std::string> all;
};

struct PushedRange {
  uint64_t id;
  std::unique_ptr<XlaOperation> operation;
};

/// A thread's open ranges. Each domain nests its own.
using Stacks = std::map<nvtxDomainHandle_t, std::vector<PushedRange>>;

Stacks& thread_stacks() {
  // A thread_local would be destroyed before the exit handlers that may still push and pop.
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* stacks) { delete static_cast<Stacks*>(stacks); });
    return created;
  }();
  auto* stacks = static_cast<Stacks*>(pthread_getspecific(key));
  if (stacks == nullptr) {
    stacks = new Stacks;
    pthread_setspecific(key, stacks);
  }
  return *stacks;
}

std::string text_of(const char* message) {
  return message != nullptr ? message : "";
}

std::string text_of(const wchar_t* message) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // The standard has no successor yet.
  return std::wstring_convert<std::codecvt_utf8<wchar_t>>("?").to_bytes(message != nullptr ? message
                                                                                           : L"");
#pragma GCC diagnostic pop
}

/// A range that the payload extension opens.
struct PayloadEvent {
  nvtxDomainHandle_t domain;
  const Payload* payloads;
  size_t count;
};

std::string text_of(const PayloadEvent& event) {
  std::string name =
      name_in(event.domain, std::span(event.payloads, event.payloads != nullptr ? event.count : 0));
  return !name.empty() ? name : text_of(reinterpret_cast<const char*>(event.domain));
}

struct DomainEvent {
  nvtxDomainHandle_t domain;
  const nvtxEventAttributes_t* attributes;
};

std::string text_of(const DomainEvent& given) {
  constexpr auto kPointsToPayloads = static_cast<int32_t>(0xdfbd0009);
  const nvtxEventAttributes_t* event = given.attributes;
  if (event == nullptr) {
    return "";
  }
  switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return text_of(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return text_of(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return text_of(reinterpret_cast<const char*>(event->message.registered));
    default:
      return event->payloadType != kPointsToPayloads
                 ? ""
                 : text_of(PayloadEvent{
                       .domain = given.domain,
                       .payloads = reinterpret_cast<const Payload*>(event->payload.ullValue),
                       .count = static_cast<size_t>(event->reserved0)});
  }
}

std::string text_of(const nvtxEventAttributes_t* event) {
  return text_of(DomainEvent{.domain = nullptr, .attributes = event});
}

template <typename Message>
const char* intern(Message message) {
  const char* interned = nullptr;
  taps::or_count(KERNTAP_COUNTER_LOST_RANGES, [&] {
    auto& strings = taps::immortal<Strings>();
    const std::scoped_lock lock(strings.mutex);
    interned = strings.all.insert(text_of(message)).first->c_str();
  });
  return interned;
}

template <typename Message>
const char* register_string(nvtxDomainHandle_t /*domain*/, Message message) {
  return intern(message);
}

template <typename Message>
nvtxRangeId_t start(Message message) {
  uint64_t range = 0;
  taps::or_count(KERNTAP_COUNTER_LOST_RANGES,
                 [&] { range = kerntap_recorder_range_begin(text_of(message).c_str()); });
  return range;
}

nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  return start(DomainEvent{.domain = domain, .attributes = event});
}

void end_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range) {
  kerntap_recorder_range_end(range);
}

template <typename Message>
int push_in(nvtxDomainHandle_t domain, Message message) {
  taps::or_count(KERNTAP_COUNTER_LOST_RANGES, [&] {
    const std::string name = text_of(message);
    thread_stacks()[domain].push_back(
        {kerntap_recorder_range_begin(name.c_str()), XlaOperation::of_range(name)});
  });
  return kNoTracking;
}

int push_event_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  return push_in(domain, DomainEvent{.domain = domain, .attributes = event});
}

template <typename Message>
int push(Message message) {
  return push_in(nullptr, message);
}

int pop_in(nvtxDomainHandle_t domain) {
  taps::or_count(KERNTAP_COUNTER_LOST_RANGES, [domain] {
    if (std::vector<PushedRange>& stack = thread_stacks()[domain]; !stack.empty()) {
      kerntap_recorder_range_end(stack.back().id);
      stack.pop_back();
    }
  });
  return kNoTracking;
}

int pop() {
  return pop_in(nullptr);
}

/// One of a client's tables of function pointers. Those left unset do nothing.
class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &last_) == 0) {
      table_ = nullptr;
    }
  }

  template <typename Function>
  void set(unsigned id, Function* function) const {
    if (table_ != nullptr && id <= last_ && table_[id] != nullptr) {
      *table_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned last_ = 0;
};

void attach(const NvtxExportTableCallbacks& callbacks) {
  using Attributes = const nvtxEventAttributes_t*;
  const FunctionTable core(callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangeStartA, start<const char*>);
  core.set(NVTX_CBID_CORE_RangeStartW, start<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangeStartEx, start<Attributes>);
  core.set(NVTX_CBID_CORE_RangeEnd, kerntap_recorder_range_end);
  core.set(NVTX_CBID_CORE_RangePushA, push<const char*>);
  core.set(NVTX_CBID_CORE_RangePushW, push<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangePushEx, push<Attributes>);
  core.set(NVTX_CBID_CORE_RangePop, pop);

  const FunctionTable domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, intern<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, intern<const wchar_t*>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<const wchar_t*>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start_in);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_event_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in);
}

// The payload extension has its own way to open and to close each kind of range, and a program may
// pair those with the ways above. NCCL does: it pushes plainly, and pops with a payload.

uint64_t add_schema(nvtxDomainHandle_t domain, const SchemaAttributes* attributes) {
  uint64_t id = 0;
  taps::or_count(KERNTAP_COUNTER_LOST_RANGES,
                 [&] { id = attributes != nullptr ? register_schema(domain, *attributes) : 0; });
  return id;
}

int push_payload(nvtxDomainHandle_t domain, const Payload* payloads, size_t count) {
  return push_in(domain, PayloadEvent{.domain = domain, .payloads = payloads, .count = count});
}

int pop_payload(nvtxDomainHandle_t domain, const Payload* /*payloads*/, size_t /*count*/) {
  return pop_in(domain);
}

nvtxRangeId_t start_payload(nvtxDomainHandle_t domain, const Payload* payloads, size_t count) {
  return start(PayloadEvent{.domain = domain, .payloads = payloads, .count = count});
}

void end_payload(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range, const Payload* /*payloads*/,
                 size_t /*count*/) {
  kerntap_recorder_range_end(range);
}

/// Some libraries open no ranges in a domain unless a tool says that it listens.
uint8_t is_enabled(nvtxDomainHandle_t /*domain*/) {
  return 1;
}

/// The front of nvtxExtModuleInfo_t, with which each of NVTX's extensions presents itself.
struct Extension {
  struct Segment {
    size_t id;
    size_t slot_count;
    intptr_t* slots;
  };

  uint16_t nvtx_version;
  uint16_t bytes;
  uint16_t id;
  uint16_t compatibility;
  size_t segment_count;
  const Segment* segments;
};

/// Slots that are left unset do nothing, as do all those of the other extensions.
void attach(const Extension& extension) {
  constexpr uint16_t kPayloadExtension = 2;
  constexpr size_t kSlotsUsed = 8;  // The first versions have fewer, and no ranges.
  // Only the high byte of the version changes when the interface breaks.
  if (extension.id != kPayloadExtension || extension.compatibility >> 8 != 1 ||
      extension.segment_count == 0 || extension.segments->slot_count < kSlotsUsed) {
    return;
  }
  intptr_t* slots = extension.segments->slots;
  slots[0] = reinterpret_cast<intptr_t>(add_schema);
  slots[3] = reinterpret_cast<intptr_t>(push_payload);
  slots[4] = reinterpret_cast<intptr_t>(pop_payload);
  slots[5] = reinterpret_cast<intptr_t>(start_payload);
  slots[6] = reinterpret_cast<intptr_t>(end_payload);
  slots[7] = reinterpret_cast<intptr_t>(is_enabled);
}

}  // namespace
}  // namespace kerntap::cuda

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks this name up.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || kerntap_recorder_enabled() == 0) {
    return 0;
  }
  kerntap::cuda::attach(*callbacks);
  return 1;
}

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks this name up.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(
    const void* extension) {
  if (extension == nullptr || kerntap_recorder_enabled() == 0) {
    return 0;
  }
  kerntap::cuda::attach(*static_cast<const kerntap::cuda::Extension*>(extension));
  return 1;
}
