#include "taps/pytorch/observer.hpp"

#include <pthread.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "taps/common/survive.hpp"
#include "taps/hook/redirect.hpp"
#include "taps/pytorch/autograd.hpp"
#include "taps/pytorch/costs.hpp"
#include "taps/pytorch/forward_lines.hpp"
#include "taps/pytorch/known_calls.hpp"
#include "taps/pytorch/layout.hpp"

namespace kerntap::pytorch {
namespace {

constexpr uint8_t kBackwardScope = 1;

/// An at::RecordFunctionCallback. It asks for functions and backward nodes, of the ten scopes.
struct Callbacks {
  std::unique_ptr<char> (*start)(const void* call);
  void (*end)(const void* call, void* state);
  double probability = 1;
  std::array<bool, 10> scopes = {true, true};
  bool needs_inputs = true;
  bool needs_outputs = false;
  bool needs_ids = false;
};

struct PyTorch {
  Layout layout;
  const char* (*name_of)(const void* call);
  size_t (*input_count)(const void* call);
  size_t (*output_count)(const void* call);
  uint64_t (*next_node_number)();
};

PyTorch pytorch;
ForwardLines forward_lines;

/// A call that a thread is in.
struct OpenCall {
  const void* call = nullptr;
  uint64_t first_node = 0;
  KnownCall* known = nullptr;
  Values inputs;
  std::string text;       ///< It is made when a launch first needs it.
  kerntap_mark work = 0;  ///< It is 0 if the call has no costs.
  bool is_wrapper = false;
};

class OpenCalls {
 public:
  static OpenCalls& of_this_thread() {
    if (current_ == nullptr) {
      // A thread_local would be destroyed before the exit handlers that may still call operators.
      static const pthread_key_t key = [] {
        pthread_key_t created{};
        pthread_key_create(&created, [](void*) { delete std::exchange(current_, nullptr); });
        return created;
      }();
      current_ = new OpenCalls;
      pthread_setspecific(key, current_);
    }
    return *current_;
  }

  void begin(const void* call) {
    if (depth_ == calls_.size()) {
      calls_.emplace_back();
    }
    OpenCall& open = calls_[depth_];
    open.call = call;
    open.first_node = pytorch.next_node_number();
    open.known = &known_.named(pytorch.name_of(call));
    open.inputs.clear();
    open.text.clear();
    open.work = 0;
    if (open.known->is_operator && !open.known->is_view) {
      pytorch.layout.read_inputs(call, pytorch.input_count(call), open.inputs);
      if (open.known->costs && has_costs(open.inputs)) {
        begin_work(open);
      }
    }
    ++depth_;
  }

  /// A call may also end late or on another thread, if it is asynchronous. It is then dropped when
  /// the call around it ends.
  void end(const void* call) {
    for (size_t depth = depth_; depth-- > 0;) {
      if (const OpenCall& open = calls_[depth]; open.call == call) {
        depth_ = depth;
        note_new_nodes(open);
        if (open.work != 0) {
          end_work(open);
        }
        return;
      }
    }
  }

  void describe(kerntap_operators& operators) {
    OpenCall* outermost = nullptr;
    OpenCall* innermost = nullptr;
    for (size_t depth = 0; depth < depth_; ++depth) {
      innermost = calls_[depth].known->is_operator ? &calls_[depth] : innermost;
      outermost = outermost != nullptr ? outermost : innermost;
    }
    if (outermost != nullptr) {
      operators = {.name = outermost->known->name.c_str(),
                   .inner_name = innermost->known->name.c_str(),
                   .tensors = text_of(*outermost),
                   .inner_tensors = text_of(*innermost)};
    }
  }

 private:
  static const char* text_of(OpenCall& open) {
    if (open.text.empty()) {
      open.text.append(open.known->name).append("(");
      open.inputs.append_text(open.text);
      open.text += ')';
    }
    return open.text.c_str();
  }

  /// The nodes that were made since a call began are its own, unless a call inside it has them.
  static void note_new_nodes(const OpenCall& open) {
    const uint64_t end = pytorch.next_node_number();
    uint32_t cause = 0;
    for (NodeId node{field<uint64_t>(open.call, call::kThread), open.first_node}; node.number < end;
         ++node.number) {
      if (forward_lines.find(node) == 0) {
        cause = cause != 0 ? cause : kerntap_recorder_current_cause();
        forward_lines.set(node, cause);
      }
    }
  }

  void begin_work(OpenCall& open) {
    KnownCall& known = *open.known;
    if (known.work == 0) {
      const kerntap_kernel kernel{
          .backend = KERNTAP_BACKEND_CPU, .kind = KERNTAP_KIND_WORK, .symbol = known.name.c_str()};
      known.work = kerntap_recorder_kernel(&kernel);
    }
    ask_for_outputs(open.call);
    // A tensor subclass such as DTensor takes an operator with the sizes of the whole, and calls
    // the same operator on its own part. Only the inner call's costs are real.
    for (size_t depth = 0; depth < depth_; ++depth) {
      calls_[depth].is_wrapper |= calls_[depth].known == &known;
    }
    open.is_wrapper = false;
    const char* precision =
        known.costs->flops != nullptr ? precision_of(open.inputs.tensors.front()) : nullptr;
    const kerntap_fact types{KERNTAP_FACT_TYPES,
                             precision != nullptr ? kerntap_recorder_text(precision) : 0};
    const kerntap_launch work{
        .kernel = known.work, .facts = &types, .fact_count = types.value != 0 ? 1U : 0U};
    const kerntap_facts none{};
    open.work = kerntap_recorder_call_begin(KERNTAP_MARK_DEVICE_WORK, &work, &none);
  }

  /// The costs depend on the results, so they are stated at the end.
  void end_work(const OpenCall& open) {
    const CostRule& rule = *open.known->costs;
    pytorch.layout.read_outputs(open.call, pytorch.output_count(open.call), outputs_);
    const bool has_returned = !outputs_.values.empty() || rule.written_lists != 0;
    if (has_returned && !open.is_wrapper) {
      const std::optional<double> flops =
          rule.flops != nullptr ? rule.flops(open.inputs, outputs_) : std::nullopt;
      const kerntap_facts costs{
          .flops = flops.value_or(0),
          .bytes = rule.bytes(open.inputs, outputs_),
          .given = uint32_t{KERNTAP_GIVEN_BYTES} | (flops ? uint32_t{KERNTAP_GIVEN_FLOPS} : 0)};
      kerntap_mark_set(open.work, &costs);
    }
    kerntap_recorder_call_end(open.work, nullptr);
  }

  // NOLINTNEXTLINE(readability-identifier-naming)
  static inline constinit thread_local OpenCalls* current_ = nullptr;

  std::vector<OpenCall> calls_;  ///< Those from `depth_` on have ended, and keep their memory.
  size_t depth_ = 0;
  Values outputs_;
  KnownCalls known_;
};

std::unique_ptr<char> on_start(const void* call) {
  if (field<uint8_t>(call, call::kScope) == kBackwardScope) {
    set_cause_of_node(forward_lines.find({field<uint64_t>(call, call::kForwardThread),
                                          field<uint64_t>(call, call::kSequenceNumber)}));
  } else {
    taps::or_count(KERNTAP_COUNTER_LOST_RANGES,
                   [call] { OpenCalls::of_this_thread().begin(call); });
  }
  return nullptr;
}

void on_end(const void* call, void* /*state*/) {
  taps::or_count(KERNTAP_COUNTER_LOST_RANGES, [call] { OpenCalls::of_this_thread().end(call); });
}

template <typename Function>
bool find(const hook::LoadedObject& library, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(hook::function_address(library, symbol));
  return function != nullptr;
}

}  // namespace

bool observe_operators(const hook::LoadedObject& library) {
  uint64_t (*get_version)() = nullptr;
  uint64_t (*add_callbacks)(Callbacks) = nullptr;
  const uint64_t version = find(library, "aoti_torch_abi_version", get_version) ? get_version() : 0;
  const auto major = static_cast<unsigned>(version >> 56);
  const auto minor = static_cast<unsigned>(version >> 48) & 0xff;
  const std::optional<Layout> layout = Layout::of_version(major, minor);
  if (layout && find(library, "_ZNK2at14RecordFunction4nameEv", pytorch.name_of) &&
      find(library, "_ZNK2at14RecordFunction10num_inputsEv", pytorch.input_count) &&
      find(library, "_ZNK2at14RecordFunction11num_outputsEv", pytorch.output_count) &&
      find(library, "_ZN2at15sequence_number4peekEv", pytorch.next_node_number) &&
      find(library, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", add_callbacks)) {
    pytorch.layout = *layout;
    add_callbacks({.start = on_start, .end = on_end});
    return true;
  }
  const std::string found = version != 0
                                ? "PyTorch " + std::to_string(major) + '.' + std::to_string(minor)
                                : "an older PyTorch";
  const std::string cause = "it runs " + found + ", and kerntap knows only the versions 2." +
                            std::to_string(Layout::kOldestMinor) + " to 2." +
                            std::to_string(Layout::kNewestMinor);
  kerntap_recorder_note(KERNTAP_BACKEND_CPU, KERNTAP_NOTE_NO_SHAPES, cause.c_str());
  return false;
}

void describe_operators(kerntap_operators* operators) {
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                 [operators] { OpenCalls::of_this_thread().describe(*operators); });
}

}  // namespace kerntap::pytorch
