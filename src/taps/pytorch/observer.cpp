#include "taps/pytorch/observer.hpp"

#include <pthread.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "taps/common/survive.hpp"
#include "taps/hook/redirect.hpp"
#include "taps/pytorch/autograd.hpp"
#include "taps/pytorch/forward_lines.hpp"
#include "taps/pytorch/layout.hpp"
#include "taps/pytorch/open_calls.hpp"
#include "taps/pytorch/operator_symbols.hpp"

namespace kerntap::pytorch {
namespace {

constexpr const char* kCallbacksSymbol = "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE";
constexpr const char* kNodeNumberSymbol = "_ZN2at15sequence_number17get_and_incrementEv";
constexpr const char* kThreadSymbol = "_ZN2at14RecordFunction15currentThreadIdEv";

struct PyTorch {
  Layout layout;
  StepCallbacks* (*callbacks_for)(StepCallbacks* result, Scope scope);
  uint64_t (*new_node_number)();
  uint64_t (*thread_id)();
  bool has_shapes;
  AddressRange entry_points;
};

PyTorch pytorch;
ForwardLines forward_lines;
constinit thread_local OpenCalls* open_calls = nullptr;

OpenCalls& calls_of_this_thread() {
  if (open_calls == nullptr) {
    // A thread_local would be destroyed before the exit handlers that may still call operators.
    static const pthread_key_t key = [] {
      pthread_key_t created{};
      pthread_key_create(&created, [](void*) { delete std::exchange(open_calls, nullptr); });
      return created;
    }();
    open_calls = new OpenCalls(pytorch.layout, pytorch.has_shapes);
    pthread_setspecific(key, open_calls);
  }
  return *open_calls;
}

std::unique_ptr<char> begin_operator(const void* call) {
  taps::or_count(KERNTAP_COUNTER_LOST_RANGES, [call] { calls_of_this_thread().begin(call); });
  return nullptr;
}

void end_operator(const void* call, void* /*state*/) {
  taps::or_count(KERNTAP_COUNTER_LOST_RANGES, [call] { calls_of_this_thread().end(call); });
}

std::unique_ptr<char> begin_node(const void* call) {
  set_cause_of_node(forward_lines.find(
      {field<uint64_t>(call, call::kForwardThread), field<uint64_t>(call, call::kSequenceNumber)}));
  return nullptr;
}

StepCallbacks* callbacks_by_default(StepCallbacks* result, Scope scope) {
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  pytorch.callbacks_for(result, scope);
  if (scope == Scope::kFunction && !pytorch.entry_points.holds(caller)) {
    result->add({begin_operator, end_operator}, scope, pytorch.thread_id);
  }
  return result;
}

StepCallbacks* callbacks_with_shapes(StepCallbacks* result, Scope scope) {
  pytorch.callbacks_for(result, scope);
  if (scope == Scope::kBackwardNode) {
    result->add({begin_node, nullptr}, scope, pytorch.thread_id);
  } else if (scope == Scope::kFunction && (open_calls == nullptr || !open_calls->is_in_view())) {
    result->add({begin_operator, end_operator}, scope, pytorch.thread_id);
    result->needs_inputs = true;
  }
  return result;
}

/// Autograd calls it whenever it makes a node.
uint64_t new_node_number() {
  const uint64_t number = pytorch.new_node_number();
  forward_lines.set({pytorch.thread_id(), number}, kerntap_recorder_current_cause());
  return number;
}

void note_unknown_version(Version version) {
  const std::string found = version.major != 0 ? "PyTorch " + std::to_string(version.major) + '.' +
                                                     std::to_string(version.minor)
                                               : "an older PyTorch";
  const std::string cause = "it runs " + found + ", and kerntap knows only the versions 2." +
                            std::to_string(Layout::kOldestMinor) + " to 2." +
                            std::to_string(Layout::kNewestMinor);
  kerntap_recorder_note(KERNTAP_BACKEND_CPU, KERNTAP_NOTE_NO_SHAPES, cause.c_str());
}

bool is_known_version(const hook::LoadedObject& library) {
  const std::optional<Layout> layout = Layout::of(library);
  pytorch.layout = layout.value_or(Layout());
  return layout && hook::find_function(library, kThreadSymbol, pytorch.thread_id) &&
         library.find_function(kCallbacksSymbol) != nullptr;
}

}  // namespace

bool observe_all_operators(const hook::LoadedObject& library) {
  if (!is_known_version(library)) {
    note_unknown_version(version_of(library));
    return false;
  }
  pytorch.has_shapes = true;
  hook::intercept(library, kCallbacksSymbol, pytorch.callbacks_for, callbacks_with_shapes);
  hook::intercept(library, kNodeNumberSymbol, pytorch.new_node_number, new_node_number);
  return true;
}

void observe_operators_without_entry_points(const hook::LoadedObject& library) {
  if (is_known_version(library)) {
    pytorch.entry_points = range_of_entry_points(library);
    hook::intercept(library, kCallbacksSymbol, pytorch.callbacks_for, callbacks_by_default);
  }
}

uint64_t hash_operators() {
  return open_calls != nullptr ? open_calls->hash() : 0;
}

void describe_operators(kerntap_operators* operators) {
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [operators] { open_calls->describe(*operators); });
}

}  // namespace kerntap::pytorch
