#include "record/context/caller.hpp"

#include <pthread.h>

#include <algorithm>
#include <span>

#include "format/hashing.hpp"
#include "record/context/modules.hpp"
#include "record/context/publication.hpp"
#include "record/context/python/source_lines.hpp"
#include "record/guarded.hpp"
#include "taps/hook/new_objects.hpp"

namespace kerntap::record {
namespace {

using format::mix;
using format::mix_text;

using Frames = std::vector<format::FrameItem>;

/// The first of the texts that is neither null nor empty.
std::string first_of(std::initializer_list<const char*> texts) {
  const auto* found = std::ranges::find_if(
      texts, [](const char* text) { return text != nullptr && *text != '\0'; });
  return found != texts.end() ? *found : "";
}

/// Leaves out the outer frames that `frames` shares with `others`.
void drop_common_callers(Frames& frames, const Frames& others) {
  for (auto other = others.rbegin();
       other != others.rend() && frames.size() > 1 && frames.back().module == other->module &&
       frames.back().address == other->address;
       ++other) {
    frames.pop_back();
  }
}

}  // namespace

Caller::Caller(Session& session)
    : session_(session),
      sources_(ContextSources::instance(session)),
      // The Python frames stand for all that lies beyond the interpreter's first native frame.
      native_stacks_([this](uintptr_t address) {
        const python::Interpreter* python = sources_.python();
        return python != nullptr && python->holds(address);
      }) {}

Caller& Caller::create(Session& session) {
  // Unlike a thread_local's destructor, a key's does not run at exit, when handlers still launch.
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* /*caller*/) { delete std::exchange(current_, nullptr); });
    return created;
  }();
  current_ = new Caller(session);
  pthread_setspecific(key, current_);
  return *current_;
}

[[gnu::always_inline]] inline bool Caller::catch_up(Use use) {
  sources_.refresh();
  if (use == Use::kLaunch) {
    sources_.tell_of_unknown_interpreter();
  }
  // The sources do not watch for unloads on behalf of host calls, or every launch would pay for it.
  const bool is_native_call =
      (use == Use::kHostCall || use == Use::kSmallBlock) && sources_.python() == nullptr;
  if (is_native_call) {
    const uint64_t unloads = hook::load_counts().unloads;
    generation_ = std::exchange(unloads_, unloads) == unloads ? generation_ : 0;
  }
  if (const uint64_t generation = sources_.generation(); generation != generation_) [[unlikely]] {
    generation_ = generation;
    contexts_.clear();
    native_stacks_.clear();
  }
  return is_native_call;
}

uint32_t Caller::context(Use use) {
  const bool is_native_call = catch_up(use);
  Reading reading{.python = sources_.python(),
                  .framework = use != Use::kLater ? sources_.framework() : nullptr,
                  .has_native_frames = session_.wants_stacks() || is_native_call};
  uint64_t hash =
      mix(python::SourceLines::epoch(), (uint64_t{leader_} << 8) | static_cast<uint64_t>(use));
  if (const python::Interpreter* python = reading.python) {
    const char* state = python->api().thread_state();
    if (state != python_state_) [[unlikely]] {
      Publication::set_python_state(python_state_ = state);
    }
    reading.top = python->top_frame(state);
    python->for_each_frame(reading.top, [&](python::Frame frame) {
      hash =
          mix(hash + python->place_in(frame), reinterpret_cast<uintptr_t>(python->code_of(frame)));
    });
  }
  if (operation_ != nullptr) {
    if (reading.top != operation_->python_frame && reading.top != nullptr) {
      reading.is_in_callback = operation_->has_class_name == 0 && !name_operation_by_class(reading);
    }
    hash =
        mix_text(mix(hash, (uint64_t{operation_->cause} << 1) | (reading.is_in_callback ? 1 : 0)),
                 operation_->name);
    hash = operation_->inner_name != nullptr ? mix_text(hash, operation_->inner_name) : hash;
  }
  if (reading.framework != nullptr) {
    const uint64_t operators = reading.framework->hash_operators();
    reading.is_described = operators != 0;
    reading.has_operators_on_stack = looks_for_operators_on_stack(reading);
    hash = mix(hash, operators);
  }
  const bool may_skip_stack = use == Use::kSmallBlock && !reading.has_native_frames &&
                              (reading.top != nullptr || operation_ != nullptr);
  const bool needs_stack = reading.has_native_frames || reading.has_operators_on_stack;
  if (may_skip_stack) {
    hash = mix(hash, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  } else if (needs_stack) {
    reading.native = &native_stacks_.current();
    hash = mix(hash, reading.native->hash);
  }
  if (const uint32_t known = contexts_.find(hash); known != 0) [[likely]] {
    return known - 1;
  }
  if (may_skip_stack && needs_stack) {
    reading.native = &native_stacks_.current();
  }
  const uint32_t id = define(reading, use);
  contexts_.insert(hash, id + 1);
  return id;
}

/// Light mode does not read the native stack for the operators alone.
bool Caller::looks_for_operators_on_stack(const Reading& reading) const {
  return (!reading.is_described || reading.framework->describes_all == 0) &&
         (reading.has_native_frames || session_.wants_times());
}

bool Caller::name_operation_by_class(const Reading& reading) {
  if (operation_->class_suffix == nullptr) {
    return false;
  }
  python::Frame first = nullptr;
  bool is_inside = true;
  reading.python->for_each_frame(reading.top, [&](python::Frame frame) {
    is_inside = is_inside && frame != operation_->python_frame;
    first = is_inside && reading.python->runs_python_code(frame) ? frame : first;
  });
  const python::Object self = first != nullptr ? reading.python->self_of(first) : nullptr;
  if (const char* name = self != nullptr ? reading.python->type_name(self) : "";
      std::string_view(name).ends_with(operation_->class_suffix)) {
    operation_->name = name;
    operation_->has_class_name = 1;
  }
  return operation_->has_class_name != 0;
}

uint32_t Caller::define(const Reading& reading, Use use) {
  const Context leader = Contexts::instance().kept(leader_);
  Context context;
  add_frames(context, reading, leader);
  if (use != Use::kLater) {
    add_operators(context, reading, leader);
  }
  return Contexts::instance().define(session_, std::move(context),
                                     use == Use::kWorkers || use == Use::kLater);
}

/// The frames of an operation's cause go between those inside the operation and those around it.
void Caller::add_frames(Context& context, const Reading& reading, const Context& leader) {
  Frames& inside = context.frames;
  Frames around;
  if (reading.has_native_frames) {
    for (const uintptr_t address : reading.native->calls) {
      if (const std::optional<format::FrameItem> frame = native_frame(session_, address)) {
        inside.push_back(*frame);
      }
    }
  }
  if (reading.python != nullptr) {
    Frames* frames = &inside;
    reading.python->for_each_frame(reading.top, [&](python::Frame frame) {
      frames = operation_ != nullptr && frame == operation_->python_frame ? &around : frames;
      if (const uint32_t line = python::SourceLines::instance().line_of(session_, *reading.python,
                                                                        frame, reading.top)) {
        frames->push_back({.address = line});
      }
    });
  }
  around.insert(around.end(), leader.frames.begin(), leader.frames.end());
  Frames cause = Contexts::instance().kept(operation_ != nullptr ? operation_->cause : 0).frames;
  drop_common_callers(cause, around);
  inside.insert(inside.end(), cause.begin(), cause.end());
  inside.insert(inside.end(), around.begin(), around.end());
}

void Caller::add_operators(Context& context, const Reading& reading, const Context& leader) const {
  const kerntap_operation operation =
      operation_ != nullptr && !reading.is_in_callback ? *operation_ : kerntap_operation();
  kerntap_operators own{};
  if (reading.is_described) {
    reading.framework->describe_operators(&own);
  }
  const char* outermost = nullptr;
  const char* innermost = nullptr;
  if (reading.has_operators_on_stack) {
    for (const uintptr_t address : reading.native->calls) {
      if (const char* name = reading.framework->operator_at(address)) {
        outermost = name;
        innermost = innermost != nullptr ? innermost : name;
      }
    }
  }
  context.op = first_of({operation.name, leader.op.c_str(), own.name, outermost});
  context.inner_op =
      first_of({innermost, own.inner_name, operation.inner_name, leader.inner_op.c_str()});
  context.tensors = first_of({leader.tensors.c_str(), own.tensors});
  context.inner_tensors = first_of({own.inner_tensors, leader.inner_tensors.c_str()});
}

void Caller::begin_operation(kerntap_operation& operation) {
  if (!session_.wants_lines()) {
    return;
  }
  sources_.expect_operations();
  sources_.refresh();
  const python::Interpreter* python = sources_.python();
  operation.python_frame =
      python != nullptr ? python->top_frame(python->api().thread_state()) : nullptr;
  operation.outer = std::exchange(operation_, &operation);
}

void Caller::end_operation(const kerntap_operation& operation) {
  for (kerntap_operation** link = &operation_; *link != nullptr; link = &(*link)->outer) {
    if (*link == &operation) {
      *link = operation.outer;
      return;
    }
  }
}

uint32_t context_of(Session& session, const kerntap_launch& launch) {
  if (std::ranges::count(std::span(launch.facts, launch.fact_count), KERNTAP_FACT_SEEN_LATE,
                         &kerntap_fact::key) > 0) {
    return 0;
  }
  return Caller::current(session).context(Caller::Use::kLaunch);
}

}  // namespace kerntap::record

using kerntap::record::Caller;
using kerntap::record::ContextSources;
using kerntap::record::Session;

namespace {

/// Runs `work` on the calling thread's Caller if the process records contexts, and otherwise gives
/// zero.
template <typename Work>
auto with_caller(Work work) {
  return kerntap::record::or_lose(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    Session* session = Session::instance();
    using Result = decltype(work(Caller::current(*session)));
    return session != nullptr && (session->wants_lines() || session->wants_stacks())
               ? work(Caller::current(*session))
               : Result();
  });
}

}  // namespace

uint32_t kerntap_recorder_current_context() {
  return ContextSources::may_have_any()
             ? with_caller([](Caller& caller) { return caller.context(Caller::Use::kLaunch); })
             : 0;
}

void kerntap_recorder_list_lines(uint32_t context, void (*visit)(const kerntap_source_line*, void*),
                                 void* user) {
  using namespace kerntap::record;
  or_lose(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    for (const kerntap::format::FrameItem frame : Contexts::instance().kept(context).frames) {
      if (frame.module == 0) {
        python::SourceLines::instance().describe(static_cast<uint32_t>(frame.address), visit, user);
      }
    }
  });
}

uint32_t kerntap_recorder_call_context() {
  return with_caller([](Caller& caller) { return caller.context(Caller::Use::kHostCall); });
}

uint32_t kerntap_recorder_current_cause() {
  return with_caller([](Caller& caller) { return caller.context(Caller::Use::kLater); });
}

void kerntap_recorder_set_framework(const kerntap_framework* framework) {
  with_caller([framework](Caller& /*caller*/) {
    ContextSources::instance(*Session::instance()).set_framework(framework);
  });
}

void kerntap_recorder_operation_begin(kerntap_operation* operation) {
  with_caller([operation](Caller& caller) { caller.begin_operation(*operation); });
}

void kerntap_recorder_operation_end(const kerntap_operation* operation) {
  with_caller([operation](Caller& caller) { caller.end_operation(*operation); });
}
