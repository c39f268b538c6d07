#include "taps/pytorch/observer.hpp"

#include <pthread.h>

#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "taps/common/survive.hpp"
#include "taps/hook/redirect.hpp"
#include "taps/pytorch/autograd.hpp"
#include "taps/pytorch/costs.hpp"
#include "taps/pytorch/forward_lines.hpp"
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
  bool needs_outputs = true;
  bool needs_ids = false;
};

struct PyTorch {
  Layout layout;
  const char* (*name_of)(const void* call);
  uint64_t (*next_node_number)();
};

constinit PyTorch pytorch{};
constinit ForwardLines forward_lines;

/// An operator that has costs, with its kernel id as a device work.
struct CostedOperator {
  CostRule rule;
  uint32_t kernel;
};

/// A call that a thread is in.
struct OpenCall {
  const void* call = nullptr;
  uint64_t first_node = 0;
  const char* name = nullptr;  ///< Null if it is no operator, but a function of the program's.
  Values inputs;
  std::string text;  ///< It is made when a launch first needs it.
  const CostedOperator* costed = nullptr;
  kerntap_mark work = 0;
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
    calls_.resize(std::max(calls_.size(), depth_ + 1));
    OpenCall& open = calls_[depth_];
    const char* name = pytorch.name_of(call);
    const bool is_operator = std::strchr(name, ':') != nullptr && std::strchr(name, ' ') == nullptr;
    open.call = call;
    open.first_node = pytorch.next_node_number();
    open.name = is_operator ? name : nullptr;
    open.text.clear();
    open.costed = nullptr;
    if (is_operator) {
      pytorch.layout.read_inputs(call, open.inputs);
      if (has_costs(open.inputs)) {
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
        if (open.costed != nullptr) {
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
      innermost = calls_[depth].name != nullptr ? &calls_[depth] : innermost;
      outermost = outermost != nullptr ? outermost : innermost;
    }
    if (outermost != nullptr) {
      operators = {.name = outermost->name,
                   .inner_name = innermost->name,
                   .tensors = text_of(*outermost),
                   .inner_tensors = text_of(*innermost)};
    }
  }

 private:
  static const char* text_of(OpenCall& open) {
    if (open.text.empty()) {
      open.text.append(open.name).append("(");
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

  const CostedOperator* costed_operator(std::string_view name) {
    auto known = operators_.find(name);
    if (known == operators_.end()) {
      known = operators_.emplace(name, std::nullopt).first;
      if (const std::optional<CostRule> rule = CostRule::of(name)) {
        const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_CPU,
                                    .kind = KERNTAP_KIND_WORK,
                                    .symbol = known->first.c_str()};
        known->second = {*rule, kerntap_recorder_kernel(&kernel)};
      }
    }
    return known->second ? &*known->second : nullptr;
  }

  void begin_work(OpenCall& open) {
    open.costed = costed_operator(open.name);
    if (open.costed == nullptr) {
      return;
    }
    // A tensor subclass such as DTensor takes an operator with the sizes of the whole, and calls
    // the same operator on its own part. Only the inner call's costs are real.
    for (size_t depth = 0; depth < depth_; ++depth) {
      calls_[depth].is_wrapper |= calls_[depth].costed == open.costed;
    }
    open.is_wrapper = false;
    const char* precision =
        open.costed->rule.flops != nullptr ? precision_of(open.inputs.tensors.front()) : nullptr;
    const kerntap_fact types{KERNTAP_FACT_TYPES,
                             precision != nullptr ? kerntap_recorder_text(precision) : 0};
    const kerntap_launch work{
        .kernel = open.costed->kernel, .facts = &types, .fact_count = types.value != 0 ? 1U : 0U};
    const kerntap_facts none{};
    open.work = kerntap_recorder_call_begin(KERNTAP_MARK_DEVICE_WORK, &work, &none);
  }

  /// The costs depend on the results, so they are stated at the end.
  void end_work(const OpenCall& open) {
    const CostRule& rule = open.costed->rule;
    pytorch.layout.read_outputs(open.call, outputs_);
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

  std::deque<OpenCall> calls_;  ///< Those from `depth_` on have ended, and keep their memory.
  size_t depth_ = 0;
  Values outputs_;
  std::map<std::string, std::optional<CostedOperator>, std::less<>> operators_;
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
