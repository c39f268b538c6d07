#include "taps/pytorch/autograd.hpp"

#include <cxxabi.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <typeinfo>
#include <unordered_map>
#include <utility>

#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/hook/redirect.hpp"

namespace kerntap::pytorch {
namespace {

/// A std::shared_ptr to the engine's GraphTask, which stands for one backward pass.
struct Task {
  const void* address;
};

struct Node {
  virtual ~Node() = default;
};

// Every parameter is a pointer, or is passed as one. So is the result of the first function.
using Execute = void* (*)(void* result, void* engine, const Task* task, void* root, void* inputs);
using Evaluate = void (*)(void* engine, const Task* task, const Node* node, void* inputs,
                          void* queue);

/// The first holds its root by std::shared_ptr, and the second, from 2.13, by c10::intrusive_ptr.
constexpr std::array kExecuteSymbols = {
    "_ZN5torch8autograd6Engine23execute_with_graph_taskERKSt10shared_ptrINS0_9GraphTaskEES2_INS0_"
    "4NodeEEONS0_11InputBufferE",
    "_ZN5torch8autograd6Engine23execute_with_graph_taskERKSt10shared_ptrINS0_9GraphTaskEEN3c1013"
    "intrusive_ptrINS0_4NodeENS7_6detail34intrusive_target_default_null_typeIS9_EEEEONS0_"
    "11InputBuff"
    "erE"};
constexpr const char* kEvaluateSymbol =
    "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_"
    "11InputBufferERKS2_INS0_10ReadyQueueEE";

/// The type of a node that calls a torch.autograd.Function. For a function F, PyTorch makes the
/// class FBackward, whose method the node calls.
constexpr std::string_view kPythonNode = "torch::autograd::PyNode";

struct Engine {
  struct Pass {
    kerntap_team* team;
    uint64_t number;
  };

  Execute execute = nullptr;
  Evaluate evaluate = nullptr;

  std::mutex mutex;
  std::unordered_map<const void*, Pass> passes;  ///< By task.
  std::atomic<uint64_t> pass_count = 0;
  std::unordered_map<const void*, std::string> node_names;  ///< By virtual table.
};

struct NodeType {
  const void* virtual_table;
  const char* name;
  bool calls_python;
};

/// What a thread remembers of the nodes that it has run, so that the next one needs no lock.
struct Worker {
  const void* task;
  uint64_t pass_count;  ///< While no other pass begins, the address of `task` has the same meaning.
  uint64_t joined_pass;
  kerntap_operation* running_node;
  std::array<NodeType, 251> types;
};

constinit thread_local Worker worker{};

/// The name that PyTorch gives a node is that of its type. Asking the node itself would take the
/// interpreter's lock.
std::string name_of(const std::type_info& type) {
  constexpr std::string_view kGenerated = "torch::autograd::generated::";
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  const std::string_view name = demangled ? demangled.get() : type.name();
  return std::string(name.starts_with(kGenerated) ? name.substr(kGenerated.size()) : name);
}

const NodeType& type_of(const Node& node, Worker& own) {
  const void* table = *reinterpret_cast<const void* const*>(&node);
  NodeType& type = own.types.at(reinterpret_cast<uintptr_t>(table) % own.types.size());
  if (type.virtual_table != table) {
    auto& engine = taps::immortal<Engine>();
    const std::scoped_lock lock(engine.mutex);
    std::string& name = engine.node_names[table];
    if (name.empty()) {
      name = name_of(typeid(node));
    }
    type = {table, name.c_str(), name == kPythonNode};
  }
  return type;
}

void join_pass(const void* task, Worker& own) {
  auto& engine = taps::immortal<Engine>();
  if (task == own.task && engine.pass_count == own.pass_count) {
    return;
  }
  const std::scoped_lock lock(engine.mutex);
  own.task = task;
  own.pass_count = engine.pass_count;
  if (const auto pass = engine.passes.find(task);
      pass != engine.passes.end() && pass->second.number != own.joined_pass) {
    own.joined_pass = pass->second.number;
    kerntap_recorder_team_join(pass->second.team);
  }
}

/// A backward pass, on the thread that called for it. An error may leave it as an exception.
class OpenPass {
 public:
  explicit OpenPass(const void* task) : task_(task), team_(kerntap_recorder_team_begin()) {
    auto& engine = taps::immortal<Engine>();
    taps::or_count(KERNTAP_COUNTER_LOST_RANGES, [&] {
      if (const std::scoped_lock lock(engine.mutex); team_ != nullptr) {
        engine.passes[task] = {team_, ++engine.pass_count};
      }
    });
  }

  OpenPass(const OpenPass&) = delete;
  OpenPass& operator=(const OpenPass&) = delete;
  OpenPass(OpenPass&&) = delete;
  OpenPass& operator=(OpenPass&&) = delete;

  ~OpenPass() {
    if (team_ != nullptr) {
      auto& engine = taps::immortal<Engine>();
      const std::scoped_lock lock(engine.mutex);
      engine.passes.erase(task_);
      kerntap_recorder_team_end(team_);
    }
  }

 private:
  const void* task_;
  kerntap_team* team_;
};

/// A node, on the thread that runs it. It also covers the adding up of the node's gradients.
class OpenNode {
 public:
  OpenNode(const void* task, const Node& node)
      : own_(worker), outer_(std::exchange(own_.running_node, &operation_)) {
    taps::or_count(KERNTAP_COUNTER_LOST_RANGES, [&] {
      join_pass(task, own_);
      const NodeType& type = type_of(node, own_);
      operation_.name = type.name;
      operation_.class_suffix = type.calls_python ? "Backward" : nullptr;
    });
    kerntap_recorder_operation_begin(&operation_);
  }

  OpenNode(const OpenNode&) = delete;
  OpenNode& operator=(const OpenNode&) = delete;
  OpenNode(OpenNode&&) = delete;
  OpenNode& operator=(OpenNode&&) = delete;

  ~OpenNode() {
    kerntap_recorder_operation_end(&operation_);
    own_.running_node = outer_;
  }

 private:
  Worker& own_;
  kerntap_operation operation_{};
  kerntap_operation* outer_;
};

void* execute(void* result, void* engine, const Task* task, void* root, void* inputs) {
  const OpenPass pass(task->address);
  return taps::immortal<Engine>().execute(result, engine, task, root, inputs);
}

void evaluate(void* engine, const Task* task, const Node* node, void* inputs, void* queue) {
  const OpenNode open(task->address, *node);
  taps::immortal<Engine>().evaluate(engine, task, node, inputs, queue);
}

}  // namespace

void watch_backward_passes(const hook::LoadedObject& library) {
  auto& engine = taps::immortal<Engine>();
  const auto unlock = [] { taps::immortal<Engine>().mutex.unlock(); };
  pthread_atfork([] { taps::immortal<Engine>().mutex.lock(); }, unlock, unlock);
  for (const char* symbol : kExecuteSymbols) {
    hook::intercept(library, symbol, engine.execute, execute);
  }
  hook::intercept(library, kEvaluateSymbol, engine.evaluate, evaluate);
}

void set_cause_of_node(uint32_t cause) {
  if (worker.running_node != nullptr) {
    worker.running_node->cause = cause;
  }
}

}  // namespace kerntap::pytorch
