#include "record/recorder.h"

#include <atomic>
#include <exception>
#include <span>
#include <utility>
#include <vector>

#include "format/records.hpp"
#include "record/clock.hpp"
#include "record/context/call_stack.hpp"
#include "record/context/runtime_state.hpp"
#include "record/fields.hpp"
#include "record/guarded.hpp"
#include "record/marks/thread_marks.hpp"
#include "record/session.hpp"

namespace kerntap::record {
namespace {

template <typename Record>
bool add_to_catalog(Session& session, const Record& record) {
  session.add_to_catalog(record);
  return true;
}

uint32_t define_device(Session& session, const kerntap_device& device, const kerntap_fact* given,
                       size_t count) {
  format::ListBuilder facts;
  add_facts(facts, given, count);
  return session.define(format::DeviceRecord{.backend = device.backend,
                                             .index = device.index,
                                             .clock = device.clock,
                                             .name = BoundedText(device.name).view(),
                                             .identity = BoundedText(device.identity).view(),
                                             .traits = device.traits,
                                             .facts = facts.bytes()});
}

uint32_t define_kernel(Session& session, const kerntap_kernel& kernel) {
  const BoundedText symbol(kernel.symbol);
  if (!session.wants(kernel.kind, symbol.view())) {
    return KERNTAP_FILTERED_KERNEL;
  }
  format::ListBuilder facts;
  add_facts(facts, kernel.facts, kernel.fact_count);
  format::ListBuilder parameters;
  for (const kerntap_parameter& parameter : std::span(kernel.parameters, kernel.parameter_count)) {
    parameters.add(format::ParameterItem{.name = BoundedText(parameter.name).view(),
                                         .type = BoundedText(parameter.type).view(),
                                         .size = parameter.size});
  }
  return session.define(format::KernelRecord{.backend = kernel.backend,
                                             .kind = kernel.kind,
                                             .symbol = symbol.view(),
                                             .facts = facts.bytes(),
                                             .parameters = parameters.bytes()});
}

/// Adds what a runtime has said of the launch.
[[gnu::noinline]] uint64_t write_runtime_launch(Session& session, kerntap_launch launch) {
  std::vector<kerntap_fact> facts;
  if (const kerntap_fusion* fusion = std::exchange(runtime_state.fusion, nullptr)) {
    facts.assign(launch.facts, launch.facts + launch.fact_count);
    facts.insert(facts.end(), {{KERNTAP_FACT_EXPRESSION, kerntap_recorder_text(fusion->expression)},
                               {KERNTAP_FACT_HEIGHT, fusion->height},
                               {KERNTAP_FACT_CUT, fusion->cut}});
    launch.facts = facts.data();
    launch.fact_count = facts.size();
  }
  kerntap_order* order = std::exchange(runtime_state.order, nullptr);
  if (order == nullptr) {
    return session.writer().launch(WithStack(session, launch).launch(), 0);
  }
  launch.deps = order->deps;
  launch.dep_count = order->dep_count;
  return order->launch =
             session.writer().launch(WithStack(session, launch).launch(), order->launch);
}

uint64_t write_launch(Session& session, const kerntap_launch& launch) {
  if (ThreadMarks* marks = ThreadMarks::existing()) {
    marks->write_held_ranges();
  }
  if (runtime_state.order == nullptr && runtime_state.fusion == nullptr) [[likely]] {
    return session.writer().launch(WithStack(session, launch).launch(), 0);
  }
  return write_runtime_launch(session, launch);
}

bool add_build(Session& session, const kerntap_build& build) {
  return add_to_catalog(
      session,
      format::BuildRecord{.backend = build.backend,
                          .begin_ns = build.begin_ns,
                          .duration_ns = build.end_ns - build.begin_ns,
                          .function = BoundedText(build.function).view(),
                          .options = BoundedText(build.options).view(),
                          .source = BoundedText(build.source, format::kMaxTextBytes).view(),
                          .error = BoundedText(build.error).view(),
                          .log = BoundedText(build.log, format::kMaxTextBytes).view()});
}

}  // namespace
}  // namespace kerntap::record

using kerntap::record::add_to_catalog;
using kerntap::record::guarded;
using kerntap::record::Session;

int kerntap_recorder_enabled() {
  return static_cast<int>(guarded(KERNTAP_COUNTER_LOST_CATALOG, [](Session&) { return true; }));
}

int64_t kerntap_recorder_now_ns() {
  return kerntap::record::now_ns();
}

uint32_t kerntap_recorder_new_clock() {
  static std::atomic<uint32_t> clocks = 0;
  return ++clocks;
}

void kerntap_recorder_clock_pair(uint32_t clock, int64_t device_ns, int64_t host_ns,
                                 int host_is_early) {
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    return add_to_catalog(
        session, kerntap::format::ClockPairRecord{.clock = clock,
                                                  .device_ns = device_ns,
                                                  .host_ns = host_ns,
                                                  .host_is_early = host_is_early != 0 ? 1U : 0U});
  });
}

uint32_t kerntap_recorder_device(const kerntap_device* device) {
  return kerntap_recorder_device_with_facts(device, nullptr, 0);
}

uint32_t kerntap_recorder_device_with_facts(const kerntap_device* device, const kerntap_fact* facts,
                                            size_t fact_count) {
  return static_cast<uint32_t>(guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    return kerntap::record::define_device(session, *device, facts, fact_count);
  }));
}

uint32_t kerntap_recorder_kernel(const kerntap_kernel* kernel) {
  return static_cast<uint32_t>(guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    return kerntap::record::define_kernel(session, *kernel);
  }));
}

uint32_t kerntap_recorder_text(const char* text) {
  return static_cast<uint32_t>(guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    return session.define(
        kerntap::format::TextRecord{.text = kerntap::record::BoundedText(text).view()});
  }));
}

int kerntap_recorder_takes_launches() {
  return Session::recorded_level() >= KERNTAP_LEVEL_KERNEL ? 1 : 0;
}

uint64_t kerntap_recorder_launch(const kerntap_launch* launch) {
  if (kerntap_recorder_takes_launches() == 0) {
    return 0;
  }
  if (launch->kernel == KERNTAP_FILTERED_KERNEL) {
    kerntap_recorder_count(KERNTAP_COUNTER_FILTERED, 1);
    return 0;
  }
  return guarded(KERNTAP_COUNTER_LOST_LAUNCHES, [&](Session& session) {
    return launch->kernel != 0 ? kerntap::record::write_launch(session, *launch) : 0;
  });
}

void kerntap_recorder_outcome(const kerntap_outcome* outcome) {
  if (outcome->launch != 0) {
    guarded(KERNTAP_COUNTER_LOST_OUTCOMES,
            [&](Session& session) { return session.writer().outcome(*outcome); });
  }
}

void kerntap_recorder_finished(uint64_t launch) {
  if (launch != 0) {
    // It only narrows the suspects, so its lack is no loss.
    guarded(KERNTAP_COUNTER_LOST_OUTCOMES, [&](Session& session) {
      session.writer().finished(launch);
      return true;
    });
  }
}

void kerntap_recorder_fault(kerntap_backend backend, const char* error, const char* function) {
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    return add_to_catalog(session, kerntap::format::FaultRecord{
                                       .backend = backend,
                                       .time_ns = kerntap::record::now_ns(),
                                       .error = kerntap::record::BoundedText(error).view(),
                                       .function = kerntap::record::BoundedText(function).view()});
  });
}

void* kerntap_recorder_progress_page() {
  int cause = ENOMEM;
  void* page = kerntap::record::or_lose(KERNTAP_COUNTER_LOST_CATALOG, [&cause]() -> void* {
    Session* session = Session::instance();
    void* made = session != nullptr ? session->progress_page() : nullptr;
    cause = errno;
    return made;
  });
  errno = page == nullptr ? cause : errno;
  return page;
}

void kerntap_recorder_allocate(const kerntap_allocation* allocation) {
  guarded(KERNTAP_COUNTER_LOST_MEMORY,
          [&](Session& session) { return session.memory().allocate(*allocation); });
}

void kerntap_recorder_free(uint64_t address, uint64_t bytes) {
  guarded(KERNTAP_COUNTER_LOST_MEMORY,
          [&](Session& session) { return session.memory().free(address, bytes, false); });
}

void kerntap_recorder_free_begin(uint64_t address, uint64_t bytes) {
  guarded(KERNTAP_COUNTER_LOST_MEMORY,
          [&](Session& session) { return session.memory().free(address, bytes, true); });
}

void kerntap_recorder_free_end(int refused) {
  guarded(KERNTAP_COUNTER_LOST_MEMORY,
          [&](Session& session) { return session.memory().end_frees(refused != 0); });
}

void kerntap_recorder_free_owned(uint64_t owner) {
  guarded(KERNTAP_COUNTER_LOST_MEMORY,
          [&](Session& session) { return session.memory().free_owned(owner); });
}

uint64_t kerntap_recorder_range_begin(const char* name) {
  return guarded(KERNTAP_COUNTER_LOST_RANGES, [&](Session& session) {
    return session.begin_range(kerntap::record::BoundedText(name).view());
  });
}

void kerntap_recorder_range_end(uint64_t range) {
  if (range != 0) {
    guarded(KERNTAP_COUNTER_LOST_RANGES,
            [&](Session& session) { return session.end_range(range); });
  }
}

void kerntap_recorder_build(const kerntap_build* build) {
  if (kerntap::record::runtime_state.is_compiling) {
    return;
  }
  guarded(KERNTAP_COUNTER_LOST_CATALOG,
          [&](Session& session) { return kerntap::record::add_build(session, *build); });
}

void kerntap_recorder_note(kerntap_backend backend, kerntap_note_code code, const char* detail) {
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    return add_to_catalog(session, kerntap::format::NoteRecord{
                                       .backend = backend,
                                       .code = code,
                                       .time_ns = kerntap::record::now_ns(),
                                       .detail = kerntap::record::BoundedText(detail).view()});
  });
}

[[gnu::noinline]] void kerntap_recorder_count(kerntap_counter counter, uint64_t amount) {
  const kerntap::record::KeptErrno kept;
  try {
    if (Session* session = Session::instance()) {
      session->count(counter, amount);
    }
  } catch (const std::exception&) {
    return;  // No memory even for the file, so there is nowhere to count.
  }
}
