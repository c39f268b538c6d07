#include "record/recorder.h"

#include <atomic>
#include <exception>
#include <span>
#include <utility>
#include <vector>

#include "format/records.hpp"
#include "record/catalog/compiles.hpp"
#include "record/clock.hpp"
#include "record/context/caller.hpp"
#include "record/context/runtime_state.hpp"
#include "record/fields.hpp"
#include "record/guarded.hpp"
#include "record/marks/thread_marks.hpp"
#include "record/session.hpp"

namespace kerntap::record {
namespace {

constinit std::atomic<int> open_captures = 0;
constinit thread_local uint32_t last_context = 0;

template <typename Record>
bool add_to_catalog(Session& session, const Record& record) {
  session.add_to_catalog(record);
  return true;
}

uint32_t define_device(Session& session, const kerntap_device& device) {
  format::ListBuilder facts;
  add_facts(facts, device.facts, device.fact_count);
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

/// Adds where the launch comes from, and what a runtime has said of it.
[[gnu::noinline]] uint64_t write_completed_launch(Session& session, kerntap_launch launch,
                                                  bool needs_context) {
  if (needs_context) {
    session.writer().expect(launch.kernel);
    last_context = launch.context = context_of(session, launch);
  }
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
    return session.writer().launch(launch, 0);
  }
  launch.deps = order->deps;
  launch.dep_count = order->dep_count;
  return order->launch = session.writer().launch(launch, order->launch);
}

uint64_t write_launch(Session& session, const kerntap_launch& launch) {
  if (ThreadMarks* marks = ThreadMarks::existing()) {
    marks->write_held_ranges();
  }
  const bool needs_context = ContextSources::may_have_any() && launch.context == 0;
  if (runtime_state.order == nullptr && runtime_state.fusion == nullptr && !needs_context) {
    return session.writer().launch(launch, 0);
  }
  return write_completed_launch(session, launch, needs_context);
}

uint64_t write_replay(Session& session, const kerntap_replay& replay) {
  if (ThreadMarks* marks = ThreadMarks::existing()) {
    marks->write_held_ranges();
  }
  last_context = ContextSources::may_have_any() ? context_of(session, {}) : 0;
  const uint64_t first = session.writer().replay(replay, last_context);
  if (first == 0) {
    session.count(KERNTAP_COUNTER_LOST_LAUNCHES, replay.node_count - 1);  // The caller counts one.
  }
  return first;
}

uint32_t define_stack(Session& session, std::span<const kerntap_source_line> lines) {
  format::ListBuilder frames;
  for (const kerntap_source_line& line :
       lines.first(std::min(lines.size(), format::kMaxStackFrames))) {
    frames.add(format::FrameItem{.address = session.define(format::SourceLineRecord{
                                     .function = BoundedText(line.function).view(),
                                     .file = BoundedText(line.file).view(),
                                     .line = line.line})});
  }
  return session.define(format::StackRecord{.frames = frames.bytes()});
}

/// Runs `define`, which gives an id, if the process records. The id is 0 if that failed.
template <typename Define>
uint32_t new_id(Define define) {
  return static_cast<uint32_t>(guarded(KERNTAP_COUNTER_LOST_CATALOG, define));
}

}  // namespace
}  // namespace kerntap::record

using kerntap::record::add_to_catalog;
using kerntap::record::BoundedText;
using kerntap::record::guarded;
using kerntap::record::new_id;
using kerntap::record::Session;

int kerntap_recorder_enabled() {
  return static_cast<int>(guarded(KERNTAP_COUNTER_LOST_CATALOG, [](Session&) { return true; }));
}

const char* kerntap_recorder_file_path() {
  const char* path = "";
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [&path](Session& session) {
    path = session.file().path().c_str();
    return true;
  });
  return path;
}

uint32_t kerntap_recorder_last_context() {
  return kerntap::record::last_context;
}

int64_t kerntap_recorder_now_ns() {
  kerntap::record::Writer* writer = Session::existing_writer();
  return writer != nullptr ? writer->now_ns() : kerntap::record::now_ns();
}

uint32_t kerntap_recorder_new_clock() {
  static std::atomic<uint32_t> clocks = 0;
  return ++clocks;
}

void kerntap_recorder_clock_pair(uint32_t clock, int64_t device_ns, int64_t host_ns,
                                 int host_is_early) {
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    return session.add_clock_pair(
        kerntap::format::ClockPairRecord{.clock = clock,
                                         .device_ns = device_ns,
                                         .host_ns = host_ns,
                                         .host_is_early = host_is_early != 0 ? 1U : 0U});
  });
}

uint32_t kerntap_recorder_device(const kerntap_device* device) {
  return new_id([&](Session& session) { return kerntap::record::define_device(session, *device); });
}

uint32_t kerntap_recorder_kernel(const kerntap_kernel* kernel) {
  return new_id([&](Session& session) { return kerntap::record::define_kernel(session, *kernel); });
}

uint32_t kerntap_recorder_text(const char* text) {
  return new_id([&](Session& session) {
    return session.define(kerntap::format::TextRecord{.text = BoundedText(text).view()});
  });
}

kerntap_fact_key kerntap_recorder_attribute(const char* name, kerntap_attribute_type type,
                                            const char* unit) {
  const uint32_t id = new_id([&](Session& session) {
    return session.define(kerntap::format::AttributeRecord{
        .name = BoundedText(name).view(), .type = type, .unit = BoundedText(unit).view()});
  });
  return static_cast<kerntap_fact_key>(KERNTAP_FACT_FIRST_NAMED + id);
}

uint32_t kerntap_recorder_blob(const void* bytes, size_t size) {
  return new_id(
      [&](Session& session) { return session.add_blob({static_cast<const char*>(bytes), size}); });
}

uint32_t kerntap_recorder_stack(const kerntap_source_line* lines, size_t count) {
  return new_id(
      [&](Session& session) { return kerntap::record::define_stack(session, {lines, count}); });
}

uint32_t kerntap_recorder_context(const kerntap_fact* facts, size_t count) {
  return new_id([&](Session& session) {
    kerntap::format::ListBuilder list;
    kerntap::record::add_facts(list, facts, count);
    return session.define(kerntap::format::ContextRecord{.facts = list.bytes()});
  });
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

uint64_t kerntap_recorder_replay(const kerntap_replay* replay) {
  if (kerntap_recorder_takes_launches() == 0) {
    return 0;
  }
  return guarded(KERNTAP_COUNTER_LOST_LAUNCHES,
                 [&](Session& session) { return kerntap::record::write_replay(session, *replay); });
}

int kerntap_recorder_wants_times() {
  return kerntap::record::or_lose(KERNTAP_COUNTER_LOST_CATALOG, [] {
    Session* session = Session::instance();
    return session != nullptr && session->wants_times() ? 1 : 0;
  });
}

int kerntap_recorder_wants_works() {
  return kerntap::record::open_captures > 0 ? 1 : kerntap_recorder_wants_times();
}

void kerntap_recorder_count_captures(int change) {
  kerntap::record::open_captures += change;
}

void kerntap_recorder_unready_poll(int64_t time_ns) {
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [time_ns](Session& session) {
    session.file().note_unready_poll(time_ns);
    return true;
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
    return add_to_catalog(session,
                          kerntap::format::FaultRecord{.backend = backend,
                                                       .time_ns = kerntap::record::now_ns(),
                                                       .error = BoundedText(error).view(),
                                                       .function = BoundedText(function).view()});
  });
}

void* kerntap_recorder_progress_page(uint32_t spacing) {
  int cause = ENOMEM;
  void* page = kerntap::record::or_lose(KERNTAP_COUNTER_LOST_CATALOG, [&]() -> void* {
    Session* session = Session::instance();
    void* made = session != nullptr ? session->progress_page(spacing) : nullptr;
    cause = errno;
    return made;
  });
  errno = page == nullptr ? cause : errno;
  return page;
}

uint64_t kerntap_recorder_range_begin(const char* name) {
  return guarded(KERNTAP_COUNTER_LOST_RANGES,
                 [&](Session& session) { return session.begin_range(BoundedText(name).view()); });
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
          [&](Session& session) { return kerntap::record::add_compile(session, *build, nullptr); });
}

void kerntap_recorder_note(kerntap_backend backend, kerntap_note_code code, const char* detail) {
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    return add_to_catalog(session,
                          kerntap::format::NoteRecord{.backend = backend,
                                                      .code = code,
                                                      .time_ns = kerntap::record::now_ns(),
                                                      .detail = BoundedText(detail).view()});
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
