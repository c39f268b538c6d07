// The functions of trace_runtime.h.
#include <algorithm>
#include <span>
#include <vector>

#include "record/catalog/compiles.hpp"
#include "record/clock.hpp"
#include "record/context/runtime_state.hpp"
#include "record/fields.hpp"
#include "record/guarded.hpp"

namespace kerntap::record {
namespace {

kerntap_backend backend_of(const kerntap_place& place) {
  return static_cast<kerntap_backend>(std::min<uint32_t>(place.backend, KERNTAP_BACKEND_OPENCL));
}

std::vector<kerntap_fact> facts_of(const kerntap_task& task) {
  std::vector<kerntap_fact> facts;
  // A task of another back end never reached its driver, whose devices and streams a tap numbers.
  if (task.place.backend == KERNTAP_BACKEND_CPU) {
    const kerntap_device host{.backend = KERNTAP_BACKEND_CPU,
                              .name = "CPU",
                              .identity = "cpu",
                              .traits = KERNTAP_TRAIT_ON_HOST | KERNTAP_TRAIT_PROMPT};
    facts = {{KERNTAP_FACT_DEVICE, kerntap_recorder_device(&host)},
             {KERNTAP_FACT_STREAM, task.queue}};
  }
  if (task.kind != KERNTAP_KIND_KERNEL) {
    facts.push_back({KERNTAP_FACT_BYTES, task.bytes});
    if (task.kind == KERNTAP_KIND_COPY && task.place.backend == KERNTAP_BACKEND_CPU) {
      facts.push_back({KERNTAP_FACT_DIRECTION, KERNTAP_DIRECTION_HOST_TO_HOST});
    }
    return facts;
  }
  for (uint32_t axis = 0; axis < std::min(task.dimensions, 3U); ++axis) {
    const bool is_in_threads = task.place.backend == KERNTAP_BACKEND_OPENCL && task.block[0] != 0;
    facts.push_back({static_cast<kerntap_fact_key>(KERNTAP_FACT_GRID_X + axis),
                     task.grid[axis] * (is_in_threads ? task.block[axis] : 1)});
    if (task.block[0] != 0) {
      facts.push_back(
          {static_cast<kerntap_fact_key>(KERNTAP_FACT_BLOCK_X + axis), task.block[axis]});
    }
  }
  facts.push_back({KERNTAP_FACT_STATIC_SHARED_BYTES, 0});
  facts.push_back({KERNTAP_FACT_DYNAMIC_SHARED_BYTES, task.bytes});
  return facts;
}

uint64_t issue(const kerntap_task& task) {
  std::vector<kerntap_parameter> parameters;
  std::vector<kerntap_arg> args;
  for (const kerntap_task_argument& argument : std::span(task.arguments, task.argument_count)) {
    parameters.push_back({.type = argument.type, .size = argument.size});
    args.push_back({.form = argument.bytes != nullptr ? KERNTAP_ARG_VALUE : KERNTAP_ARG_LOCAL,
                    .size = argument.size,
                    .bytes = argument.bytes});
  }
  const kerntap_kernel kernel{
      .backend = backend_of(task.place),
      .kind = static_cast<kerntap_kind>(std::min<uint32_t>(task.kind, KERNTAP_KIND_FILL)),
      .symbol = task.name,
      .parameters = parameters.data(),
      .parameter_count = parameters.size()};
  const std::vector<kerntap_fact> facts = facts_of(task);
  const kerntap_launch launch{.kernel = kerntap_recorder_kernel(&kernel),
                              .host_ns = now_ns(),
                              .facts = facts.data(),
                              .fact_count = facts.size(),
                              .args = args.data(),
                              .arg_count = args.size()};
  return kerntap_recorder_launch(&launch);
}

}  // namespace
}  // namespace kerntap::record

using namespace kerntap::record;

int kerntap_is_traced() {
  return kerntap_recorder_enabled();
}

int64_t kerntap_now_ns() {
  return now_ns();
}

void kerntap_order_next_launch(kerntap_order* order) {
  runtime_state.order = order;
}

void kerntap_explain_next_launch(const kerntap_fusion* fusion) {
  runtime_state.fusion = fusion;
}

uint64_t kerntap_reserve_launch() {
  if (kerntap_recorder_takes_launches() == 0) {
    return 0;
  }
  return guarded(KERNTAP_COUNTER_LOST_CATALOG,
                 [](Session& session) { return session.writer().new_launch_id(); });
}

uint64_t kerntap_task_issue(const kerntap_task* task) {
  if (kerntap_is_traced() == 0 || kerntap_recorder_takes_launches() == 0) {
    return 0;
  }
  return or_lose(KERNTAP_COUNTER_LOST_LAUNCHES, [task] { return issue(*task); });
}

void kerntap_task_enter(uint64_t task) {
  runtime_state.task = task;
}

void kerntap_task_end(uint64_t task, int64_t start_ns, int64_t end_ns, const char* error) {
  const kerntap_outcome outcome{
      .launch = task, .error = error, .start_ns = start_ns, .end_ns = end_ns};
  kerntap_recorder_outcome(&outcome);
}

void kerntap_compile_begin() {
  runtime_state.is_compiling = true;
  runtime_state.compile_ns = now_ns();
  if (kerntap_recorder_takes_launches() != 0) {
    // The runtime names its back end and its compiler only at the end.
    const kerntap_kernel function{.kind = KERNTAP_KIND_COMPILE, .symbol = "kerntap::compile"};
    const kerntap_launch span{.kernel = kerntap_recorder_kernel(&function)};
    runtime_state.compile_span = kerntap_recorder_span_begin(&span);
  }
}

int64_t kerntap_recorder_compile_ns() {
  return runtime_state.compile_ns;
}

void kerntap_compile_end(const kerntap_compile* compile) {
  runtime_state.is_compiling = false;
  if (const kerntap_mark span = std::exchange(runtime_state.compile_span, 0)) {
    kerntap_recorder_call_end(span, compile->error);
  }
  // Kernels refer to their build by the time that the taps were told.
  const int64_t begin_ns =
      runtime_state.compile_ns != 0 ? runtime_state.compile_ns : compile->begin_ns;
  runtime_state.compile_ns = 0;
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [compile, begin_ns](Session& session) {
    const kerntap_build build{.backend = backend_of(compile->place),
                              .begin_ns = begin_ns,
                              .end_ns = now_ns(),
                              .function = compile->compiler,
                              .options = compile->options,
                              .source = compile->source,
                              .error = compile->error,
                              .log = compile->log};
    return add_compile(session, build, compile);
  });
}

void kerntap_note_event(const kerntap_event* event) {
  const kerntap_pool pool{backend_of(event->place), event->place.device};
  if (event->kind == KERNTAP_EVENT_OUT_OF_MEMORY) {
    const kerntap_refusal refusal{
        .refuser = KERNTAP_REFUSER_RUNTIME, .pool = pool, .bytes = event->bytes};
    kerntap_recorder_refusal(&refusal);
    return;
  }
  if (event->kind == KERNTAP_EVENT_POOL_HIT || event->kind == KERNTAP_EVENT_POOL_MISS) {
    kerntap_recorder_pool_take(pool, event->address, event->bytes);
  } else if (event->kind == KERNTAP_EVENT_POOL_HOLD || event->kind == KERNTAP_EVENT_POOL_RELEASE) {
    kerntap_recorder_pool_return(pool, event->address, event->bytes);
  }
  if (kerntap_recorder_takes_launches() == 0) {
    return;
  }
  guarded(KERNTAP_COUNTER_LOST_EVENTS, [event](Session& session) {
    return session.memory().note({.time_ns = now_ns(),
                                  .kind = event->kind,
                                  .backend = backend_of(event->place),
                                  .device = event->place.device,
                                  .address = event->address,
                                  .bytes = event->bytes,
                                  .in_use_bytes = event->in_use_bytes,
                                  .kernels = BoundedText(event->kernels).view()});
  });
}
